"""The task board. The lead declares tasks; code says which are ready, and starts them."""
