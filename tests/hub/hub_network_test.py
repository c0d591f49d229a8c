"""ResolveModel() on a bad network: tokens, certificates, retries, resuming and damage."""

import re
import socket
import ssl
import subprocess
import time

import pytest
from support.hub_user import (
    FILES,
    MODEL,
    SHARD,
    OnMessage,
    User,
    contents,
    hub_fixture,  # noqa: F401
    status,
    user_fixture,  # noqa: F401
)
from support.mock_hub import REPO, MockHub

DATA = FILES[SHARD]
STORED = f"/lfs/{SHARD}"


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


def test_a_public_repository_is_fetched_without_an_expired_token(hub, user):
    hub.expired = "hf_old"
    assert contents(user.fetch("description", "everything", HF_TOKEN="hf_old")) == MODEL
    [warning] = [line for line in user.errors.splitlines() if line.startswith("warning")]
    assert "the token in HF_TOKEN has expired" in warning and "hf_old" not in user.errors

    (user.cache.parent / "token").write_text("hf_old")
    message = user.error(model="acme/private")
    assert f"the token in {user.cache.parent / 'token'} has expired" in message
    assert "without it the hub shows no such repository" in message
    hub.gate = "right"
    message = user.error(HF_TOKEN="hf_old", HF_HOME="empty")
    assert "gated" in message and "replace the token in HF_TOKEN, which has expired" in message


def test_an_invalid_token_is_blamed_only_if_the_hub_shows_it_to_be(hub, user):
    assert "if it is private, check that your token" in user.error(model="a/b", HF_TOKEN="t")
    refusal = status(401, X_Error_Message="Invalid credentials in Authorization header")
    hub.fault("/a/b/", refusal)
    assert "HF_TOKEN is invalid or has expired" in user.error(model="a/b", HF_TOKEN="t")
    hub.fault("/revision/", status(401), times=1)
    user.fetch("description", HF_TOKEN="t")
    assert "HF_TOKEN is invalid or has expired (HTTP 401); going on without it" in user.errors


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
    assert [r.authorization for r in hub.requests[:5]] == ["Bearer t"] * 3 + [None] * 2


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


@pytest.mark.parametrize("code", [408, 429, 500, 501, 502, 503, 504, 507, 520, 599])
def test_retries_a_passing_failure(hub, user, code):
    for part in ("/revision/", "/tree/", STORED):
        hub.fault(part, status(code, Retry_After=0), times=3)
    assert contents(user.fetch()) == MODEL
    assert user.errors.count(f"HTTP {code}; trying again in 0s") == 9


@pytest.mark.parametrize(
    ("code", "headers"),
    [
        (429, {"Retry_After": 42}),
        (429, {"Retry_After": 900}),
        (429, {"RateLimit": '"api";r=0;t=42'}),
        (429, {"RateLimit": '"resolvers" ; r=0 ; t=0', "Retry_After": 7}),
        (429, {"RateLimit": '"api";r=499;t=42'}),
        (429, {"RateLimit": '"api";r=499;t=42', "Retry_After": 7}),
        (429, {"Retry_After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        (503, {"RateLimit": '"api";r=0;t=42', "Retry_After": 7}),
    ],
)
def test_pauses_as_long_as_huggingface_hub_does(hub, user, monkeypatch, code, headers):
    from huggingface_hub.utils import http_backoff

    hub.fault("/revision/", status(code, **headers), times=1)

    def interrupt(message):
        raise KeyboardInterrupt(message)

    with pytest.raises(KeyboardInterrupt) as interrupted:
        user.fetch(said=OnMessage(interrupt))
    line = str(interrupted.value)
    pauses = []
    hub.fault("/revision/", status(code, **headers), times=1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", pauses.append)
    http_backoff("GET", f"{hub.url}/api/models/{REPO}/revision/main")
    assert [float(re.search(r"trying again in (.*)s", line)[1])] == pauses


@pytest.mark.parametrize(("code", "attempts"), [(503, 7), (429, 7), (403, 1)])
def test_gives_up(hub, user, code, attempts):
    hub.fault(STORED, status(code, Retry_After=0))
    message = user.error()
    assert f"{REPO}: {SHARD}: " in message and f"HTTP {code}" in message
    assert len(hub.asked(STORED)) == attempts
    assert ("too many requests" in message) == (code == 429)


def test_a_very_large_file_comes_in_ranges(hub, user):
    from huggingface_hub.constants import MAX_HTTP_DOWNLOAD_SIZE

    size = MAX_HTTP_DOWNLOAD_SIZE + 1

    def storage(handler):  # it breaks off the first reply
        first, last = handler.span(size)
        cut = 1000 if len(hub.asked(STORED)) == 1 else None
        handler.reply(206, bytes(last + 1 - first), cut=cut)

    hub.fault(STORED, status(400), times=2)
    for its_size in (size - 1, size):
        assert "error" in user.receive(SHARD, its_size, 0)
    assert [request.range for request in hub.asked(STORED)] == [None, "bytes=0-499999999"]

    hub.requests.clear()
    hub.fault(STORED, storage)
    start = size - 500_003_000
    assert user.receive(SHARD, size, start) == {"reached": size}
    spans = [(start, size - 3001), (start + 1000, size - 2001), (size - 2000, size - 1)]
    assert [request.range for request in hub.asked(STORED)] == [f"bytes={a}-{b}" for a, b in spans]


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
    processes = [user.start() for _ in range(3)]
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
    ("answer", "routes"),  # after a refusal, a file is asked for, since a mirror may serve that
    [
        (status(503), 1),
        (status(401), 2),
        (status(200), 2),
        (lambda h: h.server.hub.closed.wait(), 1),
    ],
    ids=["down", "refusing", "sign-in page", "silent"],
)
def test_the_cache_stands_in_with_no_retry(hub, user, answer, routes):
    folder = user.fetch()
    hub.requests.clear()
    hub.fault("/", answer)
    assert user.fetch("description", "everything", HF_HUB_ETAG_TIMEOUT=1) == folder
    assert "using the cached copy" in user.errors
    assert len(hub.requests) == routes


def test_a_hub_that_comes_back_supplies_the_commit_that_the_cache_described(hub, user):
    folder = user.fetch("description")
    hub.push(FILES | {SHARD: b"retrained"})
    hub.fault("/revision/", status(503))
    assert user.fetch("description", "everything") == folder
    assert contents(folder) == MODEL
