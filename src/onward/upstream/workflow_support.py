"""What workflows need from ansible-core outside a playbook run."""

from ansible import constants
from ansible.cli import CLI
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig

from onward.workflow.problems import Refused


def inventory_hosts(source: str | None) -> list[str]:
    """Return the names of an inventory's hosts. With no source, ansible.cfg decides."""
    if AnsibleCollectionConfig.collection_finder is None:
        init_plugin_loader()
    loader = DataLoader()
    try:
        CLI.setup_vault_secrets(loader, vault_ids=list(constants.DEFAULT_VAULT_IDENTITY_LIST), auto_prompt=False)
        return [str(name) for name in InventoryManager(loader, source or constants.DEFAULT_HOST_LIST).hosts]
    except AnsibleError as error:
        raise Refused(f"Cannot read the inventory: {error}") from None
