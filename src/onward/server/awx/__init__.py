"""The part of AWX's REST API that scripts and the `awx` command use, under /api/v2."""
