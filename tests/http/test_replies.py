def test_names_stay_text_in_a_spreadsheet(rig):
    rig.ok(rig.api.post("/sites", json={"id": "annex", "timezone": "UTC", "name": "=1+1"}))
    assert "annex,UTC,'=1+1," in rig.api.get("/sites", headers={"Accept": "text/csv"}).text


def test_json_sent_as_a_form_is_told_so(rig):
    reply = rig.api.post("/sites", content='{"id": "a"}', headers={"Content-Type": "application/x-www-form-urlencoded"})
    assert "Content-Type: application/json" in reply.json()["detail"]


def test_other_origins_are_let_in_only_by_the_setting(new_rig):
    origin = {"Origin": "https://wall.example.org"}
    assert "access-control-allow-origin" not in new_rig().api.get("/sites", headers=origin).headers
    allowing = new_rig(cors_origins="https://wall.example.org")
    assert allowing.api.get("/sites", headers=origin).headers["access-control-allow-origin"] == origin["Origin"]
    asking = origin | {"Access-Control-Request-Method": "GET", "Access-Control-Request-Headers": "authorization"}
    assert allowing.client().options("/sites", headers=asking).status_code == 200


def test_a_path_prefix_works_whether_the_proxy_strips_it_or_not(new_rig):
    rig = new_rig(public_url="https://example.org/watch")
    for id in "ab":
        rig.ok(rig.api.post("/sites", json={"id": id, "timezone": "UTC"}))
    assert rig.get("/sites", limit=1)["next"].startswith("/watch/api/v1/sites?")
    assert len(rig.items("/sites", limit=1)) == 2
    assert rig.client(base="/watch/api/v1").get("/sites").status_code == 401
