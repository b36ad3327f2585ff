name: Ship a release
type: workflow
workflow: Release the shop
description: Deploy a tagged version of the shop to production.
roles: [operators]
approval: { roles: [approvers] }
fields:
  - name: version
    type: text
    label: Version
    placeholder: 2.4.0
    required: true
    regex: { expression: '^\d+\.\d+\.\d+$', description: it must look like 2.4.0 }
  - { name: notes, type: textarea, label: Release notes, maxLength: 200 }
  - { name: pace, type: radio, label: Pace, values: [careful, quick], default: careful }
  - { name: migrate, type: checkbox, label: Migrate the database }
  - name: secret
    type: password
    label: Database password
    required: true
    minLength: 8
    dependencies: [{ name: migrate, values: [true] }]
  - name: again
    type: password
    label: Repeat the password
    sameAs: secret
    noOutput: true
    dependencies: [{ name: migrate, values: [true] }]
