controller_workflows:
  - name: Release the shop
    description: Build, ask for a go-ahead, then deploy to both regions.
    inventory: production
    simplified_workflow_nodes:
      - identifier: build
        unified_job_template: playbooks/build.yml
        success_nodes: [go-ahead]
      # Somebody other than the launcher has to agree.
      - identifier: go-ahead
        approval_node:
          name: Deploy to production?
          description: Both regions are deployed at once.
          context_template: "Package: {{ package }}"
        success_nodes: [east, west]
      - identifier: east
        unified_job_template: playbooks/deploy.yml
        limit: east
        success_nodes: [announce]
      - identifier: west
        unified_job_template: playbooks/deploy.yml
        limit: west
        success_nodes: [announce]
        failure_nodes: [page on-call]
      - identifier: announce
        unified_job_template: playbooks/notify.yml
        all_parents_must_converge: true
      - identifier: page on-call
        unified_job_template: playbooks/notify.yml
