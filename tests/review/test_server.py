import http.client
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from cefito_core.errors import CefitoError
from cefito_core.review.app import create_app
from cefito_core.review.server import listen
from tests.conftest import FIXTURES
from tests.review.workshop import NOTES, VALVE

WITHOUT = "import sys; sys.modules[sys.argv.pop(1)] = None; from cefito_core.cli.main import main; main()"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://shop.example"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Host": "shop.example", "Origin": "http://shop.example"}, 400),
        ({"Host": "localhost.shop.example"}, 400),
    ],
)
def test_other_sites_can_neither_read_nor_write(client, workshop, headers, status):
    assert client.get("/skills", headers=headers).status_code == status
    posted = client.post("/questions", data={"question": VALVE, "answer": "no"}, headers=headers)
    assert posted.status_code == status
    assert workshop.skills.read_text() == NOTES


def test_a_link_from_another_site_opens_the_page_but_its_form_does_not_post(client):
    headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert (
        "frame-ancestors 'none'" in client.get("/skills", headers=headers).headers["Content-Security-Policy"]
    )
    assert (
        client.post("/questions", data={"question": VALVE, "answer": "no"}, headers=headers).status_code
        == 403
    )


def test_a_forwarded_port_works(client):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert (
        client.post("/questions", data={"question": VALVE, "answer": "no"}, headers=headers).status_code
        == 303
    )


def test_a_port_in_use_is_a_clear_error(workshop):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(CefitoError, match="Leave --port out"),
    ):
        listen(create_app(workshop.bundle), taken.getsockname()[1])


def test_the_command_prints_its_address_listens_on_loopback_and_needs_no_torch():
    command = [sys.executable, "-c", WITHOUT, "torch", "review", os.fspath(FIXTURES / "bundle_v2_facts")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().strip())
            sockets = psutil.Process(process.pid).net_connections()
            assert [tuple(one.laddr) for one in sockets] == [("127.0.0.1", address.port)]
            connection = http.client.HTTPConnection(address.netloc)
            connection.request("GET", "/skills")
            assert b"It cannot start while" in connection.getresponse().read()
            connection.close()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
