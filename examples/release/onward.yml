inventories:
  regions: inventory.ini
