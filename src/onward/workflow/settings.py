"""How run settings are layered."""

from msgspec.structs import asdict, replace

from onward.workflow.model import Node, Settings, Workflow

ASK_FLAGS = {
    "inventory": "ask_inventory_on_launch",
    "limit": "ask_limit_on_launch",
    "job_tags": "ask_tags_on_launch",
    "skip_tags": "ask_skip_tags_on_launch",
    "scm_branch": "ask_scm_branch_on_launch",
}
"""The settings that a workflow or a launch can give, and the flag by which a job template entry accepts each."""
LAUNCH_FLAGS = ASK_FLAGS | {"extra_vars": "ask_variables_on_launch"}


def overlay(lower: Settings, upper: Settings) -> Settings:
    given = {name: value for name, value in asdict(upper).items() if value is not None}
    given["credentials"] = tuple(dict.fromkeys(upper.credentials + lower.credentials))
    given["vaults"] = tuple(dict.fromkeys(upper.vaults + lower.vaults))
    return replace(lower, **given)


def effective(workflow: Workflow, node: Node, launched: Settings) -> Settings:
    """Layer the job template entry, the node, the workflow and the launch."""
    outer = overlay(workflow.settings, launched)
    if node.template is None:
        return overlay(node.settings, outer)
    withheld = dict.fromkeys(ASK_FLAGS.keys() - node.template.asks)
    return overlay(overlay(node.template.settings, node.settings), replace(outer, **withheld))


def for_nested(settings: Settings) -> Settings:
    """Return a nested workflow's launch settings. Check mode goes along, since dropping it would change hosts."""
    passed = Settings(**{name: getattr(settings, name) for name in (*ASK_FLAGS, "credentials", "vaults")})
    return replace(passed, job_type="check") if settings.job_type == "check" else passed
