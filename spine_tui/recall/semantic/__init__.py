"""Embeddings and reranking. It may import `recall` and what it may."""
