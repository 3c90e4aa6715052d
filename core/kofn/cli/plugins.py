"""`kofn plugins`."""

from kofn.cli.output import AsJson, show


def plugins(as_json: AsJson = False) -> None:
    """List what is installed. That is solvers, objectives, sparsifiers, estimators and readers."""
    from kofn.plugins.registry import registry
    from kofn.report.plugins import plugins_json, plugins_text

    summary = plugins_json(registry())
    show(plugins_text(summary), summary, as_json)
