"""Whole-slide images to a table of embeddings for kofn."""

from kofn_slides.run import Embeddings, embed_slides

__all__ = ["Embeddings", "embed_slides"]
