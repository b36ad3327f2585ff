schedules:
  centenary:
    workflow: release
    rrule: DTSTART:21260101T000000Z RRULE:FREQ=YEARLY
    extra_vars: {version: "100", pin: none}
