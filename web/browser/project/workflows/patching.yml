controller_workflows:
  - name: Nightly patching
    description: Patch the builder, and report whatever happens.
    inventory: production
    ask_limit_on_launch: true
    ask_variables_on_launch: true
    survey_enabled: true
    survey_spec:
      spec:
        - { question_name: Batch size, variable: batch, type: integer, required: true, min: 1, max: 9, default: 2 }
        - { question_name: Load limit, variable: load, type: float, required: false }
        - { question_name: Channel, variable: channel, type: multiplechoice, required: true, choices: [stable, edge] }
        - {
            question_name: Packages,
            variable: packages,
            type: multiselect,
            required: false,
            choices: [kernel, ssl],
            default: ssl,
          }
        - { question_name: Proxy password, variable: proxy, type: password, required: true, default: open-sesame }
    simplified_workflow_nodes:
      - identifier: patch
        unified_job_template: playbooks/build.yml
        always_nodes: [report]
      - identifier: report
        unified_job_template: playbooks/notify.yml
