"""Mosquitto on loopback."""

import subprocess
from getpass import getuser

from paho.mqtt.publish import multiple

from app.connectors.sources.registry import parse_source
from tests.support.peers import LOOPBACK, free_port, program, running


class Broker:
    def __init__(self, folder):
        self.port, self.settings = free_port(), folder / "mosquitto.conf"
        create = [program("mosquitto_passwd", "mosquitto"), "-c", "-b", folder / "passwords", "me", "hunter2"]
        subprocess.run(create, check=True, capture_output=True)
        self.settings.write_text(
            f"listener {self.port} {LOOPBACK}\npassword_file {folder}/passwords\nuser {getuser()}\n"
            f"persistence true\npersistence_location {folder}/\n"
        )

    def up(self):
        return running([program("mosquitto", "mosquitto"), "-c", self.settings], self.port)

    def publish(self, *messages, retain=False):
        login = {"username": "me", "password": "hunter2"}
        multiple([(topic, payload, 1, retain) for topic, payload in messages], LOOPBACK, self.port, auth=login)

    def source(self, *points, **settings):
        entry = {"type": "mqtt", "host": LOOPBACK, "port": self.port, "username": "me", "password": "hunter2"}
        return parse_source(entry | {"points": points, "listen": "30s", "client_id": "test"} | settings)
