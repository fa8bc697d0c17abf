"""Real programs with one planted mistake each: is its line the first row of the first answer, with its share?

Each program prints the seconds that its planted line took, and those of all its work, by its own clock.
$PLANTED names the programs to run. $KEEP is a folder in which to build them and leave their recordings.
"""

import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple

from harness import HOTLINE, ROOT, Command, Skip, figure, output_of, peer, side_by_side
from recording import RUNTIMES, cpu_seconds, running

SOURCES = ROOT / "bench/planted"
DEBUG_NON_SAFEPOINTS = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Truth(NamedTuple):
    source: str
    planted: float
    whole: float
    marker: str = "planted"


def unpacked(name: str) -> Path:
    if not (RUNTIMES / name).exists():
        raise Skip(f"{name} is missing; scripts/unpack.sh test bench and scripts/runtimes.sh bring it")
    return RUNTIMES / name


def place(source: str, path: str = "") -> str:
    Path(path or source).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(SOURCES / source, path or source)
    return path or source


def recorded(source: str, command: Command, *options: str) -> Truth:
    planted, whole = output_of([HOTLINE, "record", *options, "--", *command]).split()[-2:]
    return Truth(source, float(planted), float(whole))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def fetch(url: str) -> str:
    """Waits for a server that is still starting."""
    for _ in range(600):
        try:
            return str(OPENER.open(url).read().decode())
        except urllib.error.URLError as error:
            last_error = error
            time.sleep(0.1)
    raise last_error


def under_load(
    pid: int, ask: Callable[[int], list[str]], clients: int, requests: int, *options: str
) -> list[float]:
    """Records a server for that many requests. Gives the sums of the two figures in their answers."""
    with subprocess.Popen(
        [HOTLINE, "record", *options, "-p", str(pid)], stderr=subprocess.DEVNULL
    ) as recorder:
        time.sleep(2)
        with ThreadPoolExecutor(clients) as pool:
            answers = list(pool.map(ask, range(requests)))
        recorder.terminate()
    return [sum(map(float, column)) for column in zip(*answers)]


def tomcat(wall: bool = False) -> Truth:
    jars = unpacked("libtomcat10-embed-java") / "usr/share/java"
    port = free_port()
    for folder in ("lib", "conf", "webapps/ROOT/WEB-INF/lib"):
        Path(folder).mkdir(parents=True)
    for name in ("embed-core", "annotations-api"):
        shutil.copy(jars / f"tomcat10-{name}.jar", "lib")
    shutil.copy(jars / "h2.jar", "lib")
    source = place("Orders.java", "src/shop/Orders.java")
    output_of(["javac", "-cp", "lib/*", "-d", "webapps/ROOT/WEB-INF/classes", source])
    Path("webapps/ROOT/WEB-INF/web.xml").write_text(
        "<web-app><servlet><servlet-name>o</servlet-name><servlet-class>shop.Orders</servlet-class></servlet>"
        "<servlet-mapping><servlet-name>o</servlet-name><url-pattern>/orders</url-pattern>"
        "<url-pattern>/reserve</url-pattern></servlet-mapping></web-app>"
    )
    Path("conf/server.xml").write_text(
        f'<Server port="-1"><Service name="s"><Connector address="127.0.0.1" port="{port}"/>'
        '<Engine name="e" defaultHost="h"><Host name="h" appBase="webapps"/></Engine></Service></Server>'
    )

    def ask(path: str) -> Callable[[int], list[str]]:
        return lambda number: fetch(f"http://127.0.0.1:{port}/{path}?customer={number % 10}").split()[:2]

    main = ["-cp", "lib/*", f"-Dcatalina.home={Path.cwd()}", "org.apache.catalina.startup.Bootstrap", "start"]
    with running(["java", *DEBUG_NON_SAFEPOINTS, *main]) as server:
        for number in range(300 if wall else 1000):
            ask("reserve" if wall else "orders")(number)
        if wall:
            return Truth(source, *under_load(server.pid, ask("reserve"), 6, 200, "--wall"), "planted: wall")
        before = cpu_seconds(server.pid)
        planted, _ = under_load(server.pid, ask("orders"), 2, 1200)
        return Truth(source, planted, cpu_seconds(server.pid) - before, "planted: cpu")


def start_mariadb(servers: ExitStack) -> int:
    root = unpacked("mariadb-server-core") / "usr"
    port = free_port()
    environment = os.environ | {"LD_LIBRARY_PATH": str(root / "lib/x86_64-linux-gnu")}
    options = [
        "--no-defaults",
        f"--basedir={root}",
        f"--datadir={Path.cwd()}/data",
        "--innodb-log-file-size=8M",
    ]
    subprocess.run(
        [root / "bin/mariadb-install-db", *options], env=environment, check=True, capture_output=True
    )
    Path("init.sql").write_text(
        "CREATE DATABASE wp;\nUSE wp;\n"
        "CREATE TABLE visits AS SELECT seq id, CONCAT('/page/', seq) page FROM seq_1_to_400000;\n"
    )
    options += ["--user=root", "--skip-grant-tables", "--bind-address=127.0.0.1", f"--port={port}"]
    options += [f"--socket={Path.cwd()}/db.socket", f"--init-file={Path.cwd()}/init.sql"]
    command = [root / "sbin/mariadbd", *options]
    servers.enter_context(
        running(command, "ready for connections", env=environment, stderr=subprocess.STDOUT)
    )
    return port


def wordpress() -> Truth:
    root = unpacked("wordpress") / "usr"
    here, port = Path.cwd(), free_port()
    shutil.copytree(
        root / "share/wordpress", "site", ignore_dangling_symlinks=True, ignore=shutil.ignore_patterns("js")
    )
    source = place("wordpress_plugin.php", "site/wp-content/mu-plugins/visits.php")
    options = ["-n", *(f"-dextension={root}/lib/php/20220829/{name}.so" for name in ("mysqlnd", "mysqli"))]
    options += ["-dextension=ctype", "-dzend_extension=opcache"]
    Path("fpm.conf").write_text(
        f"[global]\nerror_log={here}/log\n[www]\nlisten={here}/socket\npm=static\npm.max_children=5\n"
    )
    Path("nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {} http { access_log off; "
        + "".join(f"{kind}_temp_path temp; " for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
        + f"server {{ listen 127.0.0.1:{port}; location / {{ fastcgi_pass unix:{here}/socket; "
        "fastcgi_param REQUEST_METHOD GET; fastcgi_param REQUEST_URI $request_uri; "
        "fastcgi_param QUERY_STRING $query_string; fastcgi_param HTTP_HOST $http_host; "
        f"fastcgi_param SCRIPT_FILENAME {here}/site/index.php; }} }} }}"
    )
    with ExitStack() as servers:
        settings = {
            "DB_NAME": "wp",
            "DB_USER": "wp",
            "DB_PASSWORD": "",
            "WP_HOME": f"http://127.0.0.1:{port}",
        }
        settings |= {"DB_HOST": f"127.0.0.1:{start_mariadb(servers)}", "WP_SITEURL": settings["WP_HOME"]}
        settings |= {
            "WP_HTTP_BLOCK_EXTERNAL": "1",
            "DISABLE_WP_CRON": "1",
            "WP_DEFAULT_THEME": "twentytwentythree",
        }
        Path("site/wp-config.php").write_text(
            "<?php\n"
            + "".join(f"define('{name}', '{value}');\n" for name, value in settings.items())
            + "$table_prefix = 'wp_';\nrequire_once ABSPATH . 'wp-settings.php';\n"
        )
        install = (
            "define('WP_INSTALLING', true); function wp_new_blog_notification() {}"
            "require 'site/wp-load.php';"
            "add_filter('pre_http_request', fn() => new WP_Error());"
            "require 'site/wp-admin/includes/upgrade.php';"
            "wp_install('Bench', 'admin', 'admin@example.com', false);"
        )
        output_of(["php8.2", *options, "-r", install])
        fpm = [unpacked("php8.2-fpm") / "usr/sbin/php-fpm8.2", "-FR", "-y", here / "fpm.conf", *options]
        master = servers.enter_context(running(fpm))
        nginx = unpacked("nginx") / "usr/sbin/nginx"
        servers.enter_context(running([nginx, "-e", "stderr", "-p", here, "-c", "nginx.conf"]))

        def ask(_: int) -> list[str]:
            return fetch(f"http://127.0.0.1:{port}/?p=1").split()[-2:]

        for number in range(5):
            ask(number)
        return Truth(source, *under_load(master.pid, ask, 1, 25, "--wall"))


def elixir() -> Truth:
    source = place("stock.ex", "lib/stock.ex")
    Path("mix.exs").write_text(
        "defmodule Shop.MixProject do\n use Mix.Project\n"
        ' def project, do: [app: :shop, version: "1.0.0"]\nend\n'
    )
    output_of([peer("mix"), "compile"])
    return recorded(
        source,
        ["elixir", "--erl", "+S 1 +sbwt none", "-pa", "_build/dev/lib/shop/ebin", "-e", "Stock.main()"],
    )


def rust() -> Truth:
    source = place("visitors.rs", "src/main.rs")
    output_of([peer("rustc"), "--edition=2021", "-O", "-g", source, "-o", "visitors"])
    return recorded(source, ["./visitors"])


def go() -> Truth:
    source = place("logs.go", "main.go")
    output_of([unpacked("go-nocgo-1.26") / "bin/go", "build", "-o", "logs", source])
    return recorded(source, ["./logs"])


def cpp() -> Truth:
    output_of(["g++", "-O2", "-g", place("routes.cpp"), "-o", "routes"])
    return recorded("routes.cpp", ["./routes", "2"])


def symfony() -> Truth:
    shutil.copytree("/usr/share/php", "vendor/debian/php")
    options = [f"-dextension={name}" for name in ("ctype", "mbstring", "iconv")]
    options.append(f"-dinclude_path={Path.cwd()}/vendor/debian/php")
    return recorded("catalogue.php", ["php8.2", "-n", *options, place("catalogue.php")])


def jar() -> Truth:
    source = place("Duplicates.java", "src/main/java/com/example/mail/Duplicates.java")
    for library in ("guava", "commons-lang3"):
        shutil.unpack_archive(f"/usr/share/java/{library}.jar", "classes", "zip")
    output_of(["javac", "-cp", "classes", "-d", "classes", source])
    output_of(["jar", "cfe", "mail.jar", "com.example.mail.Duplicates", "-C", "classes", "."])
    shutil.rmtree("classes")
    return recorded(source, ["java", "-jar", "mail.jar"])


def lock() -> Truth:
    output_of(["gcc", "-O2", "-g", "-pthread", place("ledger.c"), "-o", "ledger"])
    return recorded("ledger.c", ["./ledger", "2"], "--wall")


class SlowAnswer(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        time.sleep(0.03)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n1.08")


def slow_socket() -> Truth:
    with HTTPServer(("127.0.0.1", 0), SlowAnswer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = ["php8.2", "-n", place("rates.php"), f"http://127.0.0.1:{server.server_port}/"]
        truth = recorded("rates.php", command, "--wall")
        server.shutdown()
    return truth


def erlang() -> Truth:
    output_of(["erlc", place("scores.erl")])
    return recorded(
        "scores.erl",
        ["erl", "+S", "1", "+sbwt", "none", "-noshell", "-s", "scores", "main", "-s", "erlang", "halt"],
    )


def blas() -> Truth:
    output_of(["gcc", "-O2", "-g", place("powers.c"), "-lblas", "-o", "powers"])
    return recorded("powers.c", ["./powers"])


PROGRAMS: dict[str, Callable[[], Truth]] = {"tomcat_wall": lambda: tomcat(wall=True)} | {
    program.__name__: program
    for program in (tomcat, wordpress, elixir, rust, go, cpp, symfony, jar, lock, slow_socket, erlang, blas)
}


def judge(name: str, truth: Truth) -> None:
    lines: Iterator[tuple[int, str]] = enumerate(Path(truth.source).open(), 1)
    line = next(number for number, text in lines if text.rstrip().endswith(" " + truth.marker))
    row = re.search(r"^ *([\d.]+)%.*?(\S+:\d+) .*", output_of([HOTLINE, "report"]), re.M)
    is_first = row is not None and row[2].endswith(f"{Path(truth.source).name}:{line}")
    share = 100 * truth.planted / truth.whole
    error = abs(float(row[1]) - share) if row and is_first else 100
    beside = f"true {share:.1f}%; first row {row[1]}% {row[2]}" if row else "no row"
    figure(f"{name}: error in the planted line's share", error, "points", at_most=5, beside=beside)
    (answer,) = side_by_side([HOTLINE, "report"])
    figure(f"{name}: time of the first answer", 1000 * answer.seconds, "ms", at_most=22)


def collector() -> None:
    output_of(["javac", place("Hoard.java")])
    output_of([HOTLINE, "record", "--", "java", "-Xmx64m", "-XX:+UseG1GC", "Hoard", "3"])
    share = re.search(r"garbage collection (\d+)%", output_of([HOTLINE, "report"]).splitlines()[0])
    figure("collector: its share in the first line", int(share[1]) if share else 0, "%", at_least=50)


def run(scratch: Path) -> None:
    for name in os.environ.get("PLANTED", "").split() or [*PROGRAMS, "collector"]:
        folder = Path(os.environ.get("KEEP", scratch)) / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with chdir(folder):
            try:
                collector() if name == "collector" else judge(name, PROGRAMS[name]())
            except Skip as reason:
                print(f"  {name} skipped: {reason}")
