"""What messengers share: the poll loop, downloads, the sender and signs of life."""
