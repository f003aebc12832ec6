"""A server on loopback that answers as the portal does, with its faults on request."""

import json
import threading
import time
import zlib
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import h5py
import numpy as np
import pytest
import uproot

from redescent import store
from redescent.data.sources import resolve
from redescent.planning.studies import load

TREE = "CollectionTree_PFlow_"
PAGE = b"<html>Something went wrong</html>"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", sent=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        portal, path = self.server.portal, unquote(self.path)
        name = path.rpartition("/")[2]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        portal.requests.append((name, start, time.monotonic()))
        portal.most_on_disk = max(portal.most_on_disk, len(list(store.DOWNLOADS.glob("*.root*"))))
        fault = portal.faults[name].pop(0) if portal.faults[name] else None
        body = portal.content(path.removeprefix("/moved"))
        if body is None:
            return self.answer(404)
        match fault:
            case 429:
                return self.answer(429, PAGE, Retry_After=1)
            case int():
                return self.answer(fault, PAGE)
            case "redirect":
                return self.answer(302, Location=f"/moved{self.path}")
            case "page":
                return self.answer(200, PAGE, Content_Type="text/html", Content_Length=None)
            case "untyped page":
                return self.answer(200, PAGE)
            case "ignore range":
                start = 0
            case "wrong range":
                start += 1
            case "flip":
                body = body[:-9] + bytes([body[-9] ^ 1]) + body[-8:]
        span = f"bytes {start}-{len(body) - 1}/{len(body)}" if start else None
        self.answer(
            206 if start else 200,
            body[start:],
            sent=len(body) // 3 if fault in ("cut", "stall") else None,
            Content_Range=span,
            Content_Encoding="gzip" if name.endswith(".gz") else None,
        )
        if fault == "stall":
            portal.released.wait(60)
        return None


class Portal:
    """Its files lie in `root`, where an XRootD server or a user's `folder` can find them too."""

    def __init__(self, root):
        self.root, self.server = root, "127.0.0.1:1"
        self.records = defaultdict(lambda: {"_file_indices": []})
        self.listed, self.events = {}, {}
        self.faults, self.requests = defaultdict(list), []
        self.most_on_disk, self.released = 0, threading.Event()

    def content(self, path):
        if path.startswith("/api/records/"):
            number = int(path.rpartition("/")[2].removeprefix("atlas-"))
            if number not in self.records:
                return None
            answer = json.dumps({"id": str(number), "metadata": self.records[number]})
            return answer.replace("SERVER", self.server).encode()
        file = self.root / path.lstrip("/")
        return file.read_bytes() if file.is_file() else None

    def path(self, name):
        path = self.root / "eos" / "opendata" / "atlas" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def publish(self, record, name, index=None):
        content = self.path(name).read_bytes()
        entry = self.listed[name] = {
            "uri": f"root://SERVER//eos/opendata/atlas/{name}",
            "key": f"{index}_{len(self.listed)}" if index else name,
            "size": len(content),
            "checksum": f"adler32:{zlib.adler32(content):08x}",
        }
        if index is None:
            return self.records[record].setdefault("files", []).append(entry)
        entry |= {"filename": name, "availability": "online"}
        indices = self.records[record]["_file_indices"]
        if index not in [known["key"] for known in indices]:
            indices.append({"key": index, "availability": {"online": 1}, "files": []})
        # The order is not that of the names.
        return next(known for known in indices if known["key"] == index)["files"].insert(0, entry)

    def publish_events(self, name, process, n_events, features=("a", "b"), tree=TREE, n_varied=1):
        rng = np.random.default_rng(len(self.listed))
        values = self.events[name] = rng.normal(size=(n_events, len(features))).astype("f4")
        columns = dict(zip(features, values.T, strict=True))
        with uproot.recreate(self.path(name)) as file:
            file["cut_flow"] = np.histogram([1.0, 2.0])
            if n_events:
                for i in range(n_varied):
                    file.mktree(f"{tree}JES_{i}", {k: v + 100 for k, v in columns.items()})
                file.mktree(tree, {**columns, "mcID": np.arange(n_events)})
            else:
                file.mktree(tree, {"mcID": "i8"})
        self.publish(28100, name, f"Wh_24_01_28_{process}_samples_root_file_index.json")

    def asked_for(self, name):
        """The first byte of each request."""
        return [start for asked, start, _ in self.requests if asked == name]


@pytest.fixture
def network():
    """The machine's own loopback, unless a test file gives a namespace in its place."""


@pytest.fixture
def portal(network, project, tmp_path):
    """Two classes of three files, one of them empty, beside a class that must not be touched."""
    portal = Portal(tmp_path / "eos copy")
    for process in ("ttbar", "W", "ttbar_allhad"):
        for number, n_events in enumerate((0, 300, 2000)):
            portal.publish_events(f"{process}_{number}.root", process, n_events)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.portal = portal
    threading.Thread(target=server.serve_forever, args=[0.01]).start()

    project.environment |= {"MOCK_PORTAL": "1", "no_proxy": "127.0.0.1"}
    project.config |= {"portal": f"http://127.0.0.1:{server.server_port}", "transport": "https"}
    project.config["seconds_per_request"] = 0.002
    indices = {c: f"Wh_24_01_28_{c}_samples_root_file_index.json" for c in ("ttbar", "W")}
    project.dataset |= {"record": 28100, "tree": TREE, "classes": indices}
    yield portal
    portal.released.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def assert_whole(project, portal):
    """Each shard holds the nominal events of its files, and no download is left."""

    def check(leaving_out=()):
        dataset = load(project.config).datasets["sample"]
        for source in resolve("sample", dataset).sources:
            names = sorted(n for n in portal.events if n.rpartition("_")[0] == source.class_name)
            expected = np.concatenate([portal.events[n] for n in names if n not in leaving_out])
            with h5py.File(store.shard(source.id)) as shard:
                np.testing.assert_array_equal(shard["features"], expected)
        assert not [p for p in Path(store.DOWNLOADS).rglob("*") if {".root", ".h5"} & {*p.suffixes}]

    return check
