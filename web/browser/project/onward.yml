inventories:
  production: inventory.ini
