name: Order a server
type: workflow
workflow: Nightly patching
description: Every other kind of field.
roles: [operators]
fields:
  - { name: size, type: number, label: Disk size, minValue: 10, maxValue: 500, model: "disk[0].size" }
  - { name: system, type: enum, label: System, values: [debian, rocky] }
  - { name: zones, type: enum, label: Zones, values: [1, 2, 3], multiple: true }
  - { name: window, type: datetime, label: Window }
  - { name: labels, type: yaml, label: Labels }
  - name: licence
    type: text
    label: Licence
    dependencyFn: or
    dependencies: [{ name: system, values: [rocky] }, { name: zones, values: [3] }]
