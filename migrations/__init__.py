"""The ledger's Alembic revisions, numbered 0001, 0002 and so on."""
