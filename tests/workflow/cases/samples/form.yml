controller_workflows:
  - name: provision
    survey_enabled: true
    survey_spec:
      spec:
        - {question_name: Count, variable: count, type: integer, required: true, default: 2, min: 1, max: 9}
        - {question_name: Zones, variable: zones, type: multiselect, required: false, choices: "a\nb", default: a}
    workflow_nodes:
      - {identifier: make, unified_job_template: make.yml, if_extra_var: backup, extra_vars_key: disk}
forms:
  - name: Order a VM
    type: workflow
    workflow: provision
    roles: [developers]
    approval: {roles: [platform], allowSelf: false}
    credentials: {vcenter: vcenter-production}
    fields:
      - {name: hostname, type: text, label: Größe, default: web, regex: {expression: '^[a-z-]+$', description: Lower case}}
      - {name: again, type: text, default: web, sameAs: hostname, noOutput: true, minLength: 1, maxLength: 20}
      - {name: backup, type: checkbox, default: true}
      - {name: tier, type: enum, values: [gold, silver], multiple: true, default: [gold]}
      - {name: from, type: datetime, default: "2031-05-17T09:30"}
      - {name: labels, type: yaml, default: "team: web"}
      - name: size
        type: number
        default: 20
        maxValue: 500
        model: disk[0].size
        dependencyFn: or
        dependencies: [{name: backup, values: [true]}, {name: tier, values: [gold]}]
