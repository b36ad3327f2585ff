inventories:
  production: inventories/production
  staging: {path: inventories/staging}
repositories:
  - {name: playbooks, url: "git@git.example.com:ops/playbooks.git", branch: main, credential: forge, workflows: false}
runners:
  head-office: {url: "https://awx.example.com", credential: awx-token, api_prefix: /api/v2/, verify_tls: true}
schedules:
  nightly: {workflow: patch, cron: "30 2 * * *", timezone: Europe/Berlin, extra_vars: {reboot: true}, catch_up: 600}
  weekly:
    workflow: patch
    rrule: DTSTART;TZID=Europe/Berlin:20300115T120000 RRULE:FREQ=WEEKLY;BYDAY=MO;INTERVAL=2 EXRULE:FREQ=MONTHLY;COUNT=3
    enabled: true
    limit: [web, db]
webhooks:
  chat: {url_credential: chat-url, events: [approval, failed, error], workflows: [patch]}
oidc:
  issuer: https://sso.example.com/realms/staff
  client_id: onward
  credential: sso-secret
  roles: {platform-team: [admin], developers: [developers]}
