"""ResolveModel() on a bad network: tokens, certificates, retries, resuming and damage."""

import socket
import ssl
import subprocess
import time

import pytest
from support.hub_user import (
    FILES,
    MODEL,
    SHARD,
    User,
    contents,
    hub_fixture,  # noqa: F401
    user_fixture,  # noqa: F401
)
from support.mock_hub import REPO, MockHub

DATA = FILES[SHARD]
STORED = f"/lfs/{SHARD}"


def status(code, **headers):
    return lambda h: h.reply(code, b"sorry", {k.replace("_", "-"): v for k, v in headers.items()})


def tokens(hub, server):
    return {request.authorization for request in hub.requests if request.server == server}


@pytest.fixture
def deaf_url():
    """An address of our own where every connection is refused."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


def test_a_gated_repository_needs_the_token_which_only_the_hub_sees(hub, user):
    hub.gate = "right"
    assert "gated; ask for access on its page at the hub, and set HF_TOKEN" in user.error()
    assert "check that your token is valid" in user.error(HF_TOKEN="hf_wrong")
    assert "hf_wrong" not in user.errors
    hub.requests.clear()
    assert contents(user.fetch(HF_TOKEN="right")) == MODEL
    assert tokens(hub, "hub") == {"Bearer right"}
    assert tokens(hub, "storage") == {None}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "Bearer saved"),
        ({"HF_TOKEN": "given\r\n"}, "Bearer given"),
        ({"HF_TOKEN_PATH": "~/other"}, "Bearer other"),
        ({"HF_HOME": "elsewhere"}, None),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": 1}, None),
    ],
)
def test_where_the_token_comes_from(hub, user, variables, expected):
    user.cache.mkdir(parents=True)
    (user.cache.parent / "token").write_text(" saved\n")
    (user.home / "other").write_text("other")
    user.fetch("description", **variables)
    assert tokens(hub, "hub") == {expected}


def test_the_token_follows_a_redirect_only_until_it_leaves_the_hub(hub, user):
    hub.fault("/old/name/", status(307, Location=f"/api/models/{REPO}/revision/main"), times=1)
    hub.fault("/old/name/tree", status(307, Location=f"{hub.storage_url}/away"))
    hub.fault("/away", status(307, Location=f"{hub.url}/back"))
    user.error(model="old/name", HF_TOKEN="t")
    assert [r.authorization for r in hub.requests] == ["Bearer t"] * 3 + [None] * 2


def test_the_token_does_not_follow_a_listing_to_another_origin(hub, user):
    link = {"Link": f'<{hub.storage_url}/page>; rel="next"'}
    hub.fault("/tree/", lambda h: h.reply(200, b"[]", link))
    hub.fault("/page", lambda h: h.reply(200, b"[]"))
    assert "no safetensors" in user.error(HF_TOKEN="t")
    assert tokens(hub, "storage") == {None}


def test_bad_redirects(hub, user):
    (user.home / "local").write_bytes(DATA)
    hub.fault(SHARD, status(302, Location=(user.home / "local").as_uri()), times=1)
    assert "is not a web address" in user.error()
    hub.fault(SHARD, status(302, Location=f"/{SHARD}"))
    assert "too many redirects" in user.error()


def test_certificates(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mock"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command.split() + options, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    hub = MockHub(tls)
    try:
        hub.push(FILES)
        user = User(tmp_path, hub)
        assert "SSL_CERT_FILE names the certificates to trust" in user.error()
        assert not hub.requests
        for variable in ("SSL_CERT_FILE", "CURL_CA_BUNDLE"):
            assert contents(user.fetch(HF_HOME=variable, **{variable: certificate})) == MODEL
    finally:
        hub.close()


@pytest.mark.parametrize("code", [408, 429, 500, 502, 503, 504])
def test_retries_a_passing_failure(hub, user, code):
    for part in ("/revision/", "/tree/", STORED):
        hub.fault(part, status(code, Retry_After=0), times=3)
    assert contents(user.fetch()) == MODEL
    assert user.errors.count(f"HTTP {code}; trying again in 0s") == 9


@pytest.mark.parametrize("header", [{"Retry_After": 42}, {"RateLimit": '"api";r=0;t=42'}])
def test_pauses_as_long_as_it_is_asked_to(hub, user, header):
    hub.fault("/revision/", status(429, **header))
    with user.start() as process:
        line = process.stderr.readline()
        process.kill()
    assert line.endswith("trying again in 42s\n")


@pytest.mark.parametrize(("code", "attempts"), [(503, 7), (403, 1)])
def test_gives_up(hub, user, code, attempts):
    hub.fault(STORED, status(code, Retry_After=0))
    message = user.error()
    assert f"{REPO}: {SHARD}: " in message and f"HTTP {code}" in message
    assert len(hub.asked(STORED)) == attempts


def test_resumes_for_as_long_as_it_gains(hub, user):
    hub.fault(STORED, lambda h: h.send_file(DATA, cut=20_000), times=8)
    assert contents(user.fetch()) == MODEL
    ranges = [request.range for request in hub.asked(STORED)]
    assert ranges == [None] + [f"bytes={20_000 * n}-" for n in range(1, 9)]


def test_starts_again_when_the_server_ignores_the_range(hub, user):
    hub.fault(STORED, lambda h: h.send_file(DATA, cut=50_000), times=1)
    hub.fault(STORED, lambda h: h.reply(200, DATA))
    assert contents(user.fetch()) == MODEL
    assert [request.range for request in hub.asked(STORED)] == [None, "bytes=50000-"]


def test_resumes_what_a_killed_process_left(hub, user):
    hub.fault(STORED, lambda h: (h.send_file(DATA, cut=50_000), hub.closed.wait()), times=1)
    partial = user.partial(SHARD)
    with user.start() as process:
        while process.poll() is None and not (
            partial.exists() and partial.stat().st_size == 50_000
        ):
            time.sleep(0.005)
        process.kill()
    assert not user.blob(SHARD).exists()
    assert contents(user.fetch()) == MODEL
    assert [request.range for request in hub.asked(STORED)] == [None, "bytes=50000-"]
    assert not partial.exists()


@pytest.mark.parametrize(
    ("left", "ranges"),
    [(DATA, []), (b"wrong", ["bytes=5-", None]), (DATA + b"more", [None])],
    ids=["whole", "wrong", "long"],
)
def test_checks_what_an_earlier_process_left(hub, user, left, ranges):
    user.fetch("description")
    user.partial(SHARD).write_bytes(left)
    assert contents(user.fetch()) == MODEL
    assert [request.range for request in hub.asked(STORED)] == ranges


@pytest.mark.parametrize("name", [SHARD, "README.md"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[::-1], "its hash is not"),
        (lambda data: data[:5], "it has 5 bytes"),
        (lambda data: data * 2, "it has more than"),
    ],
)
def test_a_damaged_download_never_becomes_a_blob(hub, user, name, damage, message):
    hub.fault(name, lambda h: h.reply(200, damage(FILES[name])))
    assert f"{name}: the download is damaged: {message}" in user.error()
    assert not user.blob(name).exists() and not user.partial(name).exists()


def test_processes_share_one_download(hub, user):
    processes = [user.start() for _ in range(4)]
    assert len({user.finish(process) for process in processes}) == 1
    assert contents(user.fetch(HF_HUB_OFFLINE=1)) == MODEL
    assert len(hub.asked(STORED)) == 1


def test_an_unreachable_hub(user, deaf_url):
    assert f"{REPO}: cannot reach {deaf_url}" in user.error(HF_ENDPOINT=deaf_url)
    folder = user.fetch()
    assert user.fetch("description", "everything", HF_ENDPOINT=deaf_url) == folder
    [warning] = user.errors.splitlines()
    assert f"using the cached copy (commit {folder.name[:7]}): cannot reach" in warning


@pytest.mark.parametrize(
    "answer",
    [status(503), status(401), status(200), lambda h: h.server.hub.closed.wait()],
    ids=["down", "refusing", "sign-in page", "silent"],
)
def test_the_cache_stands_in_after_one_request(hub, user, answer):
    folder = user.fetch()
    hub.requests.clear()
    hub.fault("/", answer)
    assert user.fetch("description", "everything", HF_HUB_ETAG_TIMEOUT=1) == folder
    assert "using the cached copy" in user.errors
    assert len(hub.requests) == 1


def test_a_hub_that_comes_back_supplies_the_commit_that_the_cache_described(hub, user):
    folder = user.fetch("description")
    hub.push(FILES | {SHARD: b"retrained"})
    hub.fault("/revision/", status(503))
    assert user.fetch("description", "everything") == folder
    assert contents(folder) == MODEL
