"""kofn picks the k of n features that together say most about an outcome.

The public names are listed in __init__.pyi. Each is imported on first use, because scikit-learn alone
takes a second.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
