controller_workflows:
  - name: release
    roles: [ops]
    approval: {roles: [leads]}
    survey_enabled: true
    survey_spec:
      spec:
        - {question_name: Version, variable: version, type: text, required: true}
        - {question_name: PIN, variable: pin, type: password, required: true}
    simplified_workflow_nodes:
      - {identifier: build, unified_job_template: build.yml, success_nodes: [sign-off]}
      - identifier: sign-off
        approval_node: {name: "Ship it?", context_template: "Package {{ package }}"}
        success_nodes: [deploy]
      - {identifier: deploy, unified_job_template: deploy.yml, credentials: [cmdb]}
