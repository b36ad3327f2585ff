"""The designer's routes, and the admin pages' edits of onward.yml."""

import textwrap

import pytest
import yaml

from tests.workflow.support import CASES, git, node, workflow


@pytest.fixture
def dee(server):
    return server.user("dee", "designer")


def text_of(*workflows):
    return yaml.safe_dump({"controller_workflows": list(workflows)}, sort_keys=False)


@pytest.mark.parametrize("name", sorted(path.name for path in (CASES / "awx-exports").iterdir()))
def test_opening_and_saving_changes_no_byte(server, dee, name):
    content = b"\xef\xbb\xbf" + (CASES / "awx-exports" / name).read_bytes().replace(b"\n", b"\r\n")
    (path := server.project.write(f"workflows/{name}")).write_bytes(content)
    place = {"path": f"workflows/{name}"}
    opened = dee.read("file", **place)
    dee.ask("PUT", "file", place | opened)
    assert path.read_bytes() == content
    checked = dee.ask("POST", "drafts/check", place | {"text": opened["text"]})
    assert checked["workflows"]
    assert {each["severity"] for each in checked["problems"]} <= {"warning"}


def test_a_save_never_overwrites_an_edit_that_it_has_not_seen(server, dee):
    place = {"path": "workflows/new/one.yml"}
    first = dee.ask("PUT", "file", place | {"text": "a"})
    dee.ask("PUT", "file", place | {"text": "b"}, expect=409)
    second = dee.ask("PUT", "file", place | {"text": "c"} | first)
    dee.ask("PUT", "file", place | {"text": "d"} | first, expect=409)
    dee.ask("DELETE", "file", expect=409, **place, **first)
    assert dee.read("file", **place)["text"] == "c"
    dee.ask("DELETE", "file", **place, **second)
    assert place["path"] not in dee.read("files")
    assert [each["action"] for each in server.admin.read("audit", username="dee", limit=2)] == [
        "file.delete",
        "file.edit",
    ]


@pytest.mark.parametrize(
    "path", ["../outside.yml", "link.yml", "folder/outside.yml", ".hidden", "to-hidden.yml", "ABSOLUTE"]
)
def test_paths_stay_inside_the_project(server, dee, path):
    (outside := server.folder / "outside.yml").write_text("private")
    server.project.write(".hidden", "private")
    for link, target in {"link.yml": outside, "folder": server.folder, "to-hidden.yml": ".hidden"}.items():
        (server.project.folder / link).symlink_to(target)
    place = {"path": path.replace("ABSOLUTE", str(outside))}
    replies = [
        dee.get("file", params=place),
        *(dee.request(*each, json=place | {"text": ""}) for each in [("PUT", "file"), ("POST", "drafts/check")]),
    ]
    assert {reply.status_code for reply in replies} <= {400, 403}
    assert (outside.read_text(), dee.read("files")) == ("private", ["ansible.cfg", "step.yml"])


def test_only_an_admin_changes_the_configuration_and_only_to_one_that_loads(server, dee):
    server.project.write("onward.yml", "# Ours\n")
    (server.project.folder / "alias.yml").symlink_to("onward.yml")
    opened = dee.read("file", path="onward.yml")
    for path in "onward.yml", "alias.yml":
        dee.ask("PUT", "file", opened | {"path": path}, expect=403)
    broken = opened | {"path": "onward.yml", "text": "\nrunners:\n  far: {url: ftp://x, credential: c}\n"}
    assert [each["line"] for each in server.admin.ask("PUT", "file", broken, expect=400)["problems"]] == [3]


def test_a_draft_is_checked_and_previewed_without_being_saved(server, dee):
    place = {"path": "workflows/draft.yml"}
    [problem] = dee.ask("POST", "drafts/check", place | {"text": "a: 1\nb: [\n"})["problems"]
    assert (problem["severity"], problem["line"]) == ("error", 2)
    draft = place | {"text": text_of(workflow("w", node("a", success=["b"], failure=["c"]), node("b"), node("c")))}
    preview = dee.ask("POST", "drafts/preview", draft | {"fail": ["a"]})
    assert [(each["status"], each["fired"]) for each in preview["nodes"]] == [
        ("failed", [1]),
        ("do_not_run", []),
        ("successful", []),
    ]
    cyclic = place | {"text": text_of(workflow("w", node("a", success=["a"])))}
    assert "cycle" in dee.ask("POST", "drafts/preview", cyclic, expect=400)["detail"]
    assert (dee.read("files"), dee.read("choices")["playbooks"]) == (["ansible.cfg", "step.yml"], ["step.yml"])


def test_a_repositorys_files_are_edited_and_pushed(server, dee):
    server.project.commit({"flows.yml": text_of(workflow("old", node("a"))), "other.txt": "1"})
    origin = server.project.folder / "origin"
    git(origin, "config", "receive.denyCurrentBranch", "updateInstead")
    name = f"code-{server.admin.read('audit', limit=1)[0]['id']}"
    server.admin.ask("PUT", f"repositories/{name}", {"url": str(origin), "workflows": True})
    dee.ask("POST", f"repositories/{name}/pull")
    place = {"repository": name, "path": "flows.yml"}
    edit = place | dee.read("file", **place) | {"text": text_of(workflow("new", node("a")))}
    assert dee.ask("POST", "drafts/check", place | {"text": edit["text"]})["workflows"][0]["name"] == "new"
    dee.ask("PUT", "file", edit)
    assert (dee.read("repositories")[0]["changes"], server.admin.read("templates")[0]["name"]) == (["flows.yml"], "old")
    server.project.commit({"other.txt": "2"})
    pushed = dee.ask("POST", f"repositories/{name}/push", {"message": "--amend the name"})
    assert git(origin, "log", "-1", "--format=%H %an %s").strip() == f"{pushed['commit']} dee --amend the name"
    assert (dee.read("repositories")[0]["changes"], server.admin.read("templates")[0]["name"]) == ([], "new")

    dee.ask("PUT", "file", place | dee.read("file", **place) | {"text": "ours"})
    server.project.commit({"flows.yml": "theirs"})
    dee.ask("POST", f"repositories/{name}/push", {"message": "Clash"}, expect=409)
    assert dee.read("file", **place)["text"] == "ours"
    dee.ask("POST", f"repositories/{name}/discard")
    assert dee.read("file", **place)["text"] == "theirs"


def test_admin_pages_keep_the_comments_of_the_configuration(server):
    before = textwrap.dedent("""\
        # Top
        repositories:
          code: https://me:hush@git.example/x  # Ours
        runners:
          - name: far  # Far
            url: https://far.example
            credential: c
        """)
    path = server.project.write("onward.yml", before)
    [repository] = server.admin.read("repositories")
    assert "hush" not in repository["settings"]["url"]
    server.admin.ask("PUT", "runners/far", server.admin.read("runners")[0]["settings"] | {"verify_tls": False})
    assert path.read_text() == before + "    verify_tls: false\n"
    server.admin.ask("PUT", "repositories/code", repository["settings"] | {"branch": "1.10"})
    schedule = {"workflow": "w", "cron": "*/5 * * * *", "enabled": False, "extra_vars": {"a": "no", "b": ["1:30", 2]}}
    server.admin.ask("PUT", "schedules/yes", schedule)
    server.admin.ask("PUT", "schedules/bad", schedule | {"cron": "61 * * * *"}, expect=400)
    server.admin.ask("DELETE", "runners/far")
    server.admin.ask("DELETE", "runners/far", expect=404)
    assert yaml.safe_load(path.read_text()) == {
        "repositories": {"code": {"url": "https://me:hush@git.example/x", "branch": "1.10"}},
        "runners": [],
        "schedules": {"yes": schedule},
    }
