"""An AWX that pages, delays, reorders and fails."""

import json
from urllib.parse import urlencode

PREFIX = "/api/controller/v2/"
TOKEN = "far-away-token"


class MockAwx:
    def __init__(self):
        self.lists = {
            "job_templates/": [{"id": 7, "name": "Far"}, {"id": 8, "name": "Twin"}, {"id": 9, "name": "Twin"}],
            "workflow_job_templates/": [],
            "inventories/": [{"id": 3, "name": "shops"}],
            "credentials/": [
                {"id": 11, "name": "portal", "credential_type": 1, "inputs": {"username": "deploy"}},
                {"id": 12, "name": "staging", "credential_type": 3, "inputs": {"vault_id": "staging"}},
            ],
        }
        defaults = {"limit": "web", "job_type": "run", "inventory": {"id": 3}, "verbosity": 0}
        defaults["credentials"] = [{"id": 1, "credential_type": 1}, {"id": 2, "credential_type": 3, "vault_id": "all"}]
        self.prompts = {"defaults": defaults, "ask_credential_on_launch": True, "survey_enabled": True}
        self.job = {"id": 50, "status": "successful", "event_processing_finished": True, "artifacts": {"quote": 5}}
        self.counters = [1]
        self.replies = {}
        """By route, what to answer before the proper reply."""
        self.launches, self.asked = [], []

    def __call__(self, request):
        route = request.route.removeprefix(PREFIX)
        self.asked.append(route)
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {}
        if request.command == "POST" and route.endswith("launch/"):
            self.launches.append(json.loads(request.body))
            route = "launch"
        if self.replies.get(route):
            return self.replies[route].pop(0)
        match route:
            case "launch":
                return 201, {"id": 50, "type": "job", "url": f"{PREFIX}jobs/50/", "ignored_fields": {"late": 1}}
            case "job_templates/7/launch/":
                return 200, self.prompts
            case "job_templates/7/survey_spec/":
                return 200, {"spec": [{"variable": "shop"}]}
            case "jobs/50/":
                return 200, self.job
            case "jobs/50/cancel/":
                self.job = self.job | {"status": "canceled"}
                return 202, b""
            case "jobs/50/job_events/":
                later = sorted(each for each in self.counters if each > int(request.query["counter__gt"]))
                kept = None if request.query.get("no_truncate") else 1024
                events = [{"counter": each, "stdout": f"event {each} {'.' * 1024} whole"[:kept]} for each in later]
                return self._page(request, events, 2)
        return self._page(request, [each for each in self.lists[route] if each["name"] == request.query["name"]], 1)

    def _page(self, request, items, size):
        page = int(request.query.get("page", 1))
        following = f"{request.route}?{urlencode(request.query | {'page': page + 1})}"
        results = items[(page - 1) * size : page * size]
        return 200, {"count": len(items), "next": following if page * size < len(items) else None, "results": results}
