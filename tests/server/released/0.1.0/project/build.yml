- hosts: localhost
  gather_facts: false
  tasks:
    - set_stats: {data: {package: "café-{{ version }}.tar"}}
    - set_stats: {data: {signature: signed-by-build}}
      no_log: true
