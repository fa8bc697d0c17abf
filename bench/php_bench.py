"""PHP: how often the answer is right, on real code too, and what a sample costs beside phpspy ($PHPSPY)."""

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
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path

from harness import HOTLINE, ROOT, Command, Skip, figure, output_of, peer, ratio
from recording import (
    RUNTIMES,
    USERS,
    Stacks,
    folded,
    percent_of,
    record_here,
    report_of,
    running,
    warm_microseconds_a_sample,
)

CPUS = sorted(os.sched_getaffinity(0))
RECORDER_CPU = ["taskset", "-c", str(CPUS[0])]
PHP_CPU = ["taskset", "-c", str(CPUS[-1])]
EXTENSIONS = [f"-dextension={name}" for name in ("tokenizer", "ctype", "mbstring", "iconv")]
PHP = [*PHP_CPU, "php8.2", "-n", *EXTENSIONS]
OPCACHE = ["-dzend_extension=opcache", "-dopcache.enable_cli=1"]
WIKI_EXTENSIONS = ["pdo", "pdo_sqlite", "intl", "xml", "dom", "xmlreader", "fileinfo", "posix"]
WIKI_OPTIONS = ["-n", *EXTENSIONS, *(f"-dextension={name}" for name in WIKI_EXTENSIONS)]
WIKI_PAGES = ["Main_Page", "Special:RecentChanges", "Special:SpecialPages", "Main_Page&action=history"]


def record(user: Command, *arguments: str) -> str:
    return record_here([*user, *RECORDER_CPU], *arguments)


def is_impossible(frames: list[str], callees: dict[str, list[str]]) -> bool:
    known = {name for names in callees.values() for name in names}
    path = ["-", frames[0], *(frame for frame in frames[1:] if frame in known)]
    return any(callee not in callees.get(caller, []) for caller, callee in zip(path, path[1:]))


def phpspy(pid: int) -> Command:
    return [peer("phpspy", "PHPSPY"), "-H999", "-cq", "-b65536", "-ospy.txt", f"-p{pid}"]


def phpspy_stacks(text: str) -> Stacks:
    traces = (re.findall(r"^\d+ (\S+) ", trace, re.M) for trace in text.split("\n\n"))
    return [([name.replace("<main>", "calls.php") for name in trace[::-1]], 1) for trace in traces if trace]


def self_percent(key: str, wanted: Callable[[dict], bool]) -> float:
    table = report_of("--by", key)
    return 100 * sum(row["self"] for row in table["rows"] if wanted(row)) / table["total"]


def hot_line() -> None:
    line = next(number for number, text in enumerate(Path("hot_line.php").open(), 1) if "// hot" in text)
    for name, user in USERS.items():
        record(user, "--", *PHP, "hot_line.php", "2")
        on_line = self_percent("line", lambda row: (row["name"], row.get("line")) == ("arithmetic", line))
        named = self_percent("handler", lambda row: row["name"].startswith("ZEND_"))
        figure(f"arithmetic loop, on its hot line, {name}", on_line, "%", at_least=85)
        figure(f"arithmetic loop, under a named handler, {name}", named, "%", at_least=90)


def impossible_stacks() -> None:
    callees = {line.split()[0]: line.split()[1:] for line in Path("calls.txt").open()}
    impossible = partial(is_impossible, callees=callees)
    with running([*PHP, "calls.php", "60"], "ready") as php:
        subprocess.run([*RECORDER_CPU, *phpspy(php.pid), "-i2000"], capture_output=True)
    theirs = percent_of(phpspy_stacks(Path("spy.txt").read_text(errors="replace")), impossible)
    for name, user in USERS.items():
        record(user, "-F", "4999", "--", *PHP, "calls.php", "2")
        stacks = [each for each in folded() if re.search(r"\.php|PHP", ";".join(each[0]))]
        figure(
            f"impossible stacks, {name}",
            percent_of(stacks, impossible),
            "%",
            at_most=0.2,
            beside=f"phpspy {theirs:.3g} %",
        )


def show_completeness(what: str) -> None:
    """A stack counts only if it reaches its root and every PHP frame in it has a name."""
    broken = re.compile(r"\[truncated|\[unknown: (PHP|generators)")
    whole = percent_of(folded(), lambda frames: not any(map(broken.match, frames)))
    rows = [row for row in report_of("--by", "line")["rows"] if ".php" in row.get("file", "")]
    with_line = sum(row["self"] for row in rows if row.get("line")) / sum(row["self"] for row in rows)
    figure(
        f"complete stacks, {what}",
        whole,
        "%",
        at_least=99.5,
        beside=f"{with_line:.1%} of the time in PHP code has a line",
    )


def other_builds() -> None:
    record(
        [], "--", *PHP, *OPCACHE, "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M", "parser.php", "2"
    )
    show_completeness("PHP-Parser under the JIT")
    for name, folder in (("thread-safe", "php-8.4-zts"), ("the call VM", "php-8.4-call")):
        if (RUNTIMES / folder).exists():
            record([], "--", *PHP_CPU, str(RUNTIMES / folder / "bin/php"), "-n", "parser.php", "2")
            show_completeness(f"PHP-Parser, {name}")


def recorder_cost(what: str, pid: int) -> None:
    """phpspy samples by the wall clock, and Hotline by the target's CPU time."""
    ours = warm_microseconds_a_sample(
        [*RECORDER_CPU, "./hotline", "record", "--capture", "bpf", "-p", str(pid)], pid
    )
    theirs = warm_microseconds_a_sample([*RECORDER_CPU, *phpspy(pid)], pid, by_clock=True)
    ratio(f"recorder CPU for each sample, {what}", ours, theirs, "µs", "phpspy", at_most=0.5)


def install_wiki(scratch: Path) -> Path:
    wiki = RUNTIMES / "mediawiki/usr/share/mediawiki"
    if not wiki.exists():
        raise Skip("MediaWiki is not unpacked; scripts/unpack.sh test bench does that")
    os.environ["MW_CONFIG_FILE"] = str(scratch / "LocalSettings.php")
    output_of(
        [
            "php8.2",
            *WIKI_OPTIONS,
            wiki / "maintenance/install.php",
            "--dbtype=sqlite",
            f"--dbpath={scratch}/data",
            f"--confpath={scratch}",
            "--server=http://127.0.0.1",
            "--scriptpath=",
            "--skins=Vector",
            f"--pass={os.urandom(16).hex()}",
            "Bench",
            "Admin",
        ]
    )
    with open(os.environ["MW_CONFIG_FILE"], "a") as settings:
        settings.write("$wgParserCacheType = CACHE_NONE; $wgJobRunRate = 0; $wgPingback = false;\n")
    return wiki


@contextmanager
def busy_wiki(scratch: Path, wiki: Path, user: Command, php_options: list[str]) -> Iterator[int]:
    """Keeps one FPM worker busy behind nginx, and gives the master's id."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = scratch / f"server-{port}"
    output_of([*user, "mkdir", folder])
    (folder / "fpm.conf").write_text(
        f"[global]\nerror_log={folder}/log\n[www]\nlisten={folder}/socket\n"
        "pm=static\npm.max_children=1\nclear_env=no\nlisten.mode=0666\n"
    )
    parameters = {
        "REQUEST_METHOD": "GET",
        "REQUEST_URI": "$request_uri",
        "QUERY_STRING": "$query_string",
        "SCRIPT_NAME": "/index.php",
        "SCRIPT_FILENAME": wiki / "index.php",
        "REMOTE_ADDR": "127.0.0.1",
    }
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {} http { access_log off; "
        + "".join(f"{kind}_temp_path temp; " for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
        + f"server {{ listen 127.0.0.1:{port}; location / {{ fastcgi_pass unix:{folder}/socket; "
        + "".join(f"fastcgi_param {name} {value}; " for name, value in parameters.items())
        + "} } }"
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    stop = threading.Event()

    def browse() -> None:
        for page in WIKI_PAGES:
            opener.open(f"http://127.0.0.1:{port}/index.php?title={page}").read()

    def keep_browsing() -> None:
        while not stop.is_set():
            browse()

    with ExitStack() as servers:
        fpm = [RUNTIMES / "php8.2-fpm/usr/sbin/php-fpm8.2", "-FR", "-y", folder / "fpm.conf"]
        nginx = [RUNTIMES / "nginx/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
        master = servers.enter_context(running([*user, *PHP_CPU, *fpm, *WIKI_OPTIONS, *php_options]))
        servers.enter_context(running([*user, *nginx]))
        for attempts_left in reversed(range(100)):
            try:
                browse()
                break
            except urllib.error.URLError:
                if not attempts_left:
                    raise
                time.sleep(0.1)
        browser = threading.Thread(target=keep_browsing)
        browser.start()
        servers.callback(browser.join)
        servers.callback(stop.set)
        yield master.pid


def worker_of(master: int) -> int:
    return int(Path(f"/proc/{master}/task/{master}/children").read_text())


def wiki_figures(scratch: Path) -> None:
    wiki = install_wiki(scratch)
    for name, user in USERS.items():
        for cache, cache_options in (("opcache", OPCACHE), ("no opcache", [])):
            output_of(["chmod", "-R", "a+rwX", scratch / "data"])
            with busy_wiki(scratch, wiki, user, cache_options) as master:
                record(user, "-d", "3", "-p", str(master))
                show_completeness(f"MediaWiki, {cache}, {name}")
                if name == "root" and cache_options:
                    recorder_cost("MediaWiki", worker_of(master))


def run(scratch: Path) -> None:
    for folder in (ROOT / "tests/php/programs", ROOT / "bench/php"):
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
    shutil.copy(HOTLINE, scratch / "hotline")  # Where an ordinary user can run it.
    scratch.chmod(0o777)
    with chdir(scratch):
        hot_line()
        impossible_stacks()
        for name, user in USERS.items():
            for program, script in (("PHP-Parser", "parser.php"), ("Twig", "twig.php")):
                record(user, "--", *PHP, script, "2")
                show_completeness(f"{program}, {name}")
        other_builds()
        if "root" in USERS:
            with running([*PHP, "parser.php", "60"], "ready") as php:
                recorder_cost("PHP-Parser", php.pid)
        wiki_figures(scratch)
