"""What workflows need from ansible-core outside a playbook run."""

import os
from collections.abc import Sequence
from typing import Any

from ansible import constants
from ansible.cli import CLI
from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultSecret
from ansible.plugins.loader import init_plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig

from onward.agent.scratch import Scratch
from onward.workflow.problems import Refused


def inventory_hosts(source: str | None) -> list[str]:
    """Return the names of an inventory's hosts. With no source, ansible.cfg decides."""
    if AnsibleCollectionConfig.collection_finder is None:
        init_plugin_loader()
    loader = DataLoader()
    os.makedirs(parent := os.path.dirname(constants.DEFAULT_LOCAL_TMP), 0o700, exist_ok=True)
    constants.DEFAULT_LOCAL_TMP = (own := Scratch(parent, "ansible-local-")).path  # The fork server has none.
    try:
        CLI.setup_vault_secrets(loader, vault_ids=list(constants.DEFAULT_VAULT_IDENTITY_LIST), auto_prompt=False)
        return [str(name) for name in InventoryManager(loader, source or constants.DEFAULT_HOST_LIST).hosts]
    except AnsibleError as error:
        raise Refused(f"Cannot read the inventory: {error}") from None
    finally:
        own.remove()


def supply_passwords(connection: str | None, become: str | None, vaults: Sequence[tuple[str, str]]) -> None:
    """Give this process's run stored passwords, where `ansible-playbook` would take them from a file or a prompt."""
    ask_passwords, setup_vault_secrets = CLI.ask_passwords, CLI.setup_vault_secrets

    def passwords() -> tuple[str | None, str | None]:
        configured = ask_passwords()
        return connection or configured[0], become or configured[1]

    def vault_secrets(loader: Any, *arguments: Any, **options: Any) -> Any:
        secrets = setup_vault_secrets(loader, *arguments, **options)
        # Changed in place, since ansible-core has already handed this list to what decrypts `!vault` values.
        secrets.extend((vault_id, VaultSecret(password.encode())) for vault_id, password in vaults)
        loader.set_vault_secrets(secrets)
        return secrets

    CLI.ask_passwords, CLI.setup_vault_secrets = staticmethod(passwords), staticmethod(vault_secrets)
