# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The real servers that the store plugins write to, on loopback."""

import getpass
import json
import subprocess
import urllib.parse
import urllib.request

from .daemons import Daemon, wait_for


class MariaDB:
    def __init__(self, lab, log_size="8M", pool_size="32M"):
        self.port, self.socket = lab.ports(), lab.runtime / "mariadb.sock"
        options = ["--no-defaults", f"--datadir={lab.path('mariadb')}",
                   f"--user={getpass.getuser()}", f"--innodb-log-file-size={log_size}",
                   f"--innodb-buffer-pool-size={pool_size}", "--innodb-use-native-aio=0"]
        subprocess.run(["mariadb-install-db", *options, "--skip-test-db", "--force",
                        "--auth-root-authentication-method=normal"], check=True,
                       capture_output=True)
        self.server = Daemon(lab, ["/usr/sbin/mariadbd", *options, "--bind-address=127.0.0.1",
                                   f"--port={self.port}", f"--socket={self.socket}",
                                   "--skip-name-resolve"], "ready for connections").start()
        self.sql("CREATE DATABASE k; CREATE USER ada IDENTIFIED BY 'secret'; "
                 "GRANT SELECT, INSERT, UPDATE, CREATE, ALTER ON k.* TO ada")
        self.spec = f"mysql:ada@127.0.0.1:{self.port}/k"
        self.options = {"option_file": lab.path("my.cnf")}
        lab.path("my.cnf").write_text("[client]\npassword = secret\n")

    def sql(self, text):
        result = subprocess.run(["mariadb", "--no-defaults", f"--socket={self.socket}", "-uroot",
                                 "--default-character-set=utf8mb4", "-NBr"],
                                input=text, capture_output=True, text=True)
        assert result.returncode == 0 or "1146" in result.stderr or "1054" in result.stderr, result
        return [line.split("\t") for line in result.stdout.splitlines()]

    def points(self):
        return [(node, round(float(tick) * 1000), int(value))
                for node, tick, value in self.sql("SELECT node, time, m002 FROM k.sim")]


class VictoriaMetrics:
    def __init__(self, lab, memory="64MB", retention="1"):
        address = lab.address()
        self.url, self.options = f"http://{address}", {}
        self.spec = f"influx:{self.url}/write"
        self.server = Daemon(lab, ["victoria-metrics", f"-httpListenAddr={address}",
                                   f"-storageDataPath={lab.path('victoria')}",
                                   f"-memory.allowedBytes={memory}",
                                   f"-retentionPeriod={retention}"],
                             "starting http server").start()

    def get(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(self.url + path).read()

    def is_up(self):
        try:
            return self.get("/health")
        except OSError:
            return False

    def export(self, match):
        wait_for(self.is_up)
        self.get("/internal/force_flush")
        text = self.get("/api/v1/export?" + urllib.parse.urlencode({"match[]": match}))
        return [json.loads(line) for line in text.splitlines()]

    def points(self):
        return [(series["metric"]["node"], tick, value) for series in self.export("sim_m002")
                for tick, value in zip(series["timestamps"], series["values"])]
