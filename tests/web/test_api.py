import io
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support import ROOT, files_in, gap, load, photo, save, wait_until

from acutance import upscale, upscale_file


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server[0], timeout=60, trust_env=False) as client:
        yield client


def post(client, path, name=None, **options):
    return client.post(
        "/api/upscale", files={"file": (name or path.name, path.read_bytes())}, **options
    )


@pytest.mark.parametrize("where", ["data", "params"])
def test_the_answer_is_the_file_that_the_command_writes(client, server, pixels, where):
    path = save("a.jpg", pixels, dpi=(300, 300))
    answer = post(client, path, **{where: {"scale": 3, "model": "dln"}})
    assert answer.content == upscale_file(path, scale=3, model="dln").output.read_bytes()
    assert answer.headers["content-type"] == "image/jpeg"
    assert answer.headers["content-disposition"] == 'attachment; filename="a_x3.jpg"'
    wait_until(lambda: not files_in(server[1]), 10)


def test_it_describes_itself(client):
    assert client.get("/health").json() == {"status": "ok"}
    assert "post" in client.get("/openapi.json").json()["paths"]["/api/upscale"]
    names = [model["name"] for model in client.get("/api/models").json()]
    assert (names[0], names[-1]) == ("photo", "my-own")


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"model": str(ROOT / "src/acutance/weights/dln")}, 400, "unknown model"),
        ({"scale": 0.5}, 400, "above 1"),
        ({"scale": "big"}, 422, "scale"),
        ({"sacle": 2}, 422, "sacle"),
        ({"format": "mp4"}, 400, "cannot write the format"),
        ({"scale": 200}, 413, "40,000,000"),
    ],
)
def test_bad_settings(client, pixels, settings, status, words):
    answer = post(client, save("a.png", pixels), data=settings)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True)


def test_a_bad_file_is_named_without_the_servers_paths(client, server):
    path = save("a.jpg", photo(200, 200))
    path.write_bytes(path.read_bytes()[:3000])
    detail = post(client, path).json()["detail"]
    assert detail.startswith("a.jpg: the JPEG file is truncated")
    assert str(server[1]) not in detail
    wait_until(lambda: not files_in(server[1]), 10)


def test_file_names_stay_text(client, pixels):
    answer = post(client, save("a.png", pixels), "../../猫;x=1.png")
    assert answer.headers["content-disposition"].endswith("''%E7%8C%AB%3Bx%3D1_x2.png")


def test_large_uploads_are_refused_whether_or_not_they_declare_a_length(client):
    assert client.post("/api/upscale", files={"file": bytes(3_000_000)}).status_code == 413
    request = client.build_request("POST", "/api/upscale", files={"file": bytes(3_000_000)})
    headers = {"content-type": request.headers["content-type"]}
    assert (
        client.post("/api/upscale", content=iter([request.read()]), headers=headers).status_code
        == 413
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example"},
        {"host": "127.0.0.1.other.example"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_other_sites_are_refused(client, headers):
    assert client.get("/api/models", headers=headers).status_code == 403


def test_binding_elsewhere_needs_a_token(cli):
    assert cli("serve", "--host", "0.0.0.0").refused("--token")


def test_a_token_is_enforced(serving):
    with (
        serving("--token", "sesame") as (url, _),
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        assert client.get("/api/models", timeout=60).status_code == 401
        assert client.get("/", params={"token": "wrong"}).status_code == 401
        assert client.get("/api/models", headers={"authorization": "Bearer sesame"}).is_success
        assert client.get("/", params={"token": "sesame"}, follow_redirects=True).url.query == b""
        assert client.get("/api/models").is_success


def test_twenty_clients_get_their_own_picture_or_busy(client):
    pictures = [photo(400, 500, left=5 * index) for index in range(20)]
    paths = [save(f"{index}/a.bmp", pixels) for index, pixels in enumerate(pictures)]
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda path: post(client, path), paths))
    assert {answer.status_code for answer in answers} == {200, 503}
    for answer, pixels in zip(answers, pictures, strict=True):
        assert (
            answer.status_code == 503 or gap(load(io.BytesIO(answer.content)), upscale(pixels)) == 0
        )


def test_a_preview_is_that_part_of_the_result(client):
    pixels = photo(120, 150)
    held = client.post("/api/page/pictures", files={"file": save("a.tif", pixels).read_bytes()})
    url = f"/api/page/pictures/{held.json()['id']}"
    view = client.post(
        f"{url}/view", json={"choices": {"scale": 3}, "region": [50, 0, 30, 70], "model": "photo"}
    )
    assert gap(load(io.BytesIO(view.content)), upscale(pixels, 3)[150:240, :210]) <= 1
    client.delete(url)
    assert client.get(f"{url}/job").status_code == 404
