import re

UNUSED = re.compile(
    r" athlete\.(providers\.(anthropic|responses|concessions|diagnosis|local)|documents"
    r"|memory\.(exchange|recalling|remembering)|ledger\.(facts|past|said_index))\b"
)


async def test_a_plain_turn_loads_no_other_format_and_no_code_for_documents_or_memory(install):
    install.env["PYTHONVERBOSE"] = "1"  # unlike importtime, it sees import_module too
    loaded = " ".join(re.findall(r"^import '(\S+)'", (await install.run("run", "hi")).err, re.M))
    assert "athlete.providers.chat" in loaded
    assert [it[0] for it in UNUSED.finditer(loaded)] == []
