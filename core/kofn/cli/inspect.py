"""`kofn inspect`."""

from kofn.cli.data_options import DataOptions
from kofn.cli.output import AsJson, show


def inspect(source: DataOptions, as_json: AsJson = False) -> None:
    """Show how kofn reads the files, and why. With --target, also show how they are joined."""
    from kofn.io import inspection
    from kofn.report.inspection import inspection_json, inspection_text

    found = inspection.inspect(source.data, **source.keywords())
    show(inspection_text(found), inspection_json(found), as_json)
