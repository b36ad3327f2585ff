# run:
# run: --tags quick --skip-tags loud
# run: --force-handlers -e fails=b
# run: -e fails=b
- hosts: web
  gather_facts: false
  vars: {service: nginx, fails: nobody}
  pre_tasks:
    - {debug: {}, changed_when: true, notify: Second, tags: quick}
  roles: [glaze]
  tasks:
    - {debug: {}, changed_when: inventory_hostname != 'c', notify: [Second, First, Restart nginx, topic], tags: quick}
    - {meta: flush_handlers, when: inventory_hostname == 'a'}
    - {fail: {}, when: inventory_hostname == fails}
    - {debug: {msg: "{{ item }}"}, loop: [1, 2], changed_when: item == 2, notify: "glaze : Rinse"}
    - {debug: {}, changed_when: false, notify: Never}
  post_tasks:
    - {debug: {}, changed_when: true, notify: [Chain, Included, Once]}
  handlers:
    - {name: First, debug: {}, tags: loud}
    - {name: Second, debug: {msg: hidden by the later one}}
    - {name: Never, debug: {}}
    - {name: Chain, debug: {}, changed_when: true, notify: topic}
    - {name: "Restart {{ service }}", debug: {}, tags: never}
    - {name: Listens, debug: {}, listen: [topic], when: inventory_hostname != 'b'}
    - {debug: {msg: nameless}, listen: topic}
    - {name: Included, include_tasks: steps.yml}
    - {name: Once, debug: {}, run_once: true}
    - block:
        - {name: Second, debug: {msg: the later one}}
#### steps.yml
- {name: Step one, debug: {}}
- {name: Step two, debug: {}}
#### roles/glaze/tasks/main.yml
- {debug: {}, changed_when: true, notify: [Rinse, First]}
#### roles/glaze/handlers/main.yml
- {name: Rinse, include_tasks: rinse.yml}
#### roles/glaze/handlers/rinse.yml
- {name: Open the tap, debug: {}}
