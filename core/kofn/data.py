"""Reading samples, and the steps of preprocessing as transformers. The names are listed in data.pyi."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub("kofn", __file__)
