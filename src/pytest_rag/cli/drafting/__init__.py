"""`pytest-rag draft`: a model writes golden rows from documents, and code checks them."""
