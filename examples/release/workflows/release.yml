controller_workflows:
  - name: release
    description: Build, test, deploy to two regions in turn, then announce.
    inventory: regions
    survey_enabled: true
    survey_spec:
      spec:
        - {question_name: Version, variable: version, type: text, required: true}
    simplified_workflow_nodes:
      - identifier: build
        unified_job_template: playbooks/build.yml
        success_nodes: [test]
      - identifier: test
        unified_job_template: playbooks/test.yml
        success_nodes: [east]
      - identifier: east
        unified_job_template: playbooks/deploy.yml
        limit: east
        success_nodes: [west]
      - identifier: west
        unified_job_template: playbooks/deploy.yml
        limit: west
        success_nodes: [notify]
      - identifier: notify
        unified_job_template: playbooks/notify.yml
