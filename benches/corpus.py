"""Runs the built-in checks over successive releases of real packages.

python3 benches/corpus.py fetch DIR --set sample
python3 benches/corpus.py review DIR --tribunal target/release/tribunal --set sample > findings.jsonl

Other options, such as `--recipe lean`, are passed on to `tribunal review`.

`fetch` needs curl and apt. Nothing in the packages is executed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

# Made when a release is packed, so nobody would be asked to review them.
BUILD_PRODUCTS = ["/dist/", "/build/", "*.egg-info/", "PKG-INFO", "*.map", "*.min.js", "Cargo.toml.orig"]
DEBIAN = "http://deb.debian.org/debian"
IDENTITY = ["-c", "user.name=corpus", "-c", "user.email=corpus@example.com"]


@dataclass(frozen=True)
class Package:
    group: str
    registry: str
    name: str
    releases: list[str]

    def repository(self, root: Path) -> Path:
        return root / f"{self.registry}-{self.name.strip('@').replace('/', '-')}"


def packages() -> Iterator[Package]:
    for line in Path(__file__).with_name("corpus.txt").read_text().splitlines():
        if not line.startswith("#"):
            group, registry, name, *releases = line.split()
            yield Package(group, registry, name, releases)


def run(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def apt_options(lists: Path) -> list[str]:
    """Keeps apt away from the system's own sources and state."""
    settings = {"State::lists": lists, "Etc::sourcelist": f"{lists}.list", "Etc::sourceparts": "-", "Cache": lists}
    return [f"-oDir::{key}={value}" for key, value in settings.items()]


def get(url: str, *options: str | Path) -> str:
    return run("curl", "--fail", "--silent", "--show-error", "--location", *options, url, cwd=Path.cwd())


def archive_url(package: Package, release: str) -> str:
    name = package.name
    if package.registry == "crates":
        return f"https://static.crates.io/crates/{name}/{name}-{release}.crate"
    if package.registry == "npm":
        return f"https://registry.npmjs.org/{name}/-/{name.rpartition('/')[2]}-{release}.tgz"
    index = json.loads(get(f"https://pypi.org/simple/{name}/", "-H", "Accept: application/vnd.pypi.simple.v1+json"))
    endings = tuple(f"-{release}.{kind}" for kind in ("tar.gz", "tar.bz2", "zip"))
    return next(str(file["url"]) for file in index["files"] if file["filename"].endswith(endings))


def download(package: Package, release: str, root: Path, scratch: Path) -> Path:
    """Returns the archive of one release."""
    if package.registry not in ("debian", "deb"):
        url = archive_url(package, release)
        archive = scratch / url.rpartition("/")[2]
        get(url, "--output", archive)
        return archive
    lists = root / "apt" / f"{release}-{package.registry}"
    apt = ["apt-get", *apt_options(lists)]
    is_source = package.registry == "debian"
    if not lists.exists():
        (lists / "partial").mkdir(parents=True)
        Path(f"{lists}.list").write_text(f"{'deb-src' if is_source else 'deb'} {DEBIAN} {release} main\n")
        run(*apt, "update", cwd=scratch)
    run(*apt, *(["source", "--download-only"] if is_source else ["download"]), package.name, cwd=scratch)
    return next(path for path in scratch.glob("*.orig.tar.*" if is_source else "*.deb") if path.suffix != ".asc")


def unpack(archive: Path, folder: Path) -> Path:
    """Returns the root of the release, which most archives wrap in one folder."""
    folder.mkdir()
    if archive.suffix == ".deb":
        # Debian installs Go modules and Ruby gems as source.
        run("dpkg-deb", "--extract", archive, folder, cwd=folder)
        if sources := [path.parent for path in folder.glob("usr/share/gocode/src/**/*.go")]:
            return Path(os.path.commonpath(sources))
        return next(folder.glob("usr/share/rubygems-integration/all/gems/*/lib")).parent
    if archive.suffix == ".zip":
        shutil.unpack_archive(archive, folder)
    else:
        run("tar", "xf", archive, cwd=folder)
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def commit(package: Package, release: str, root: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        tree = unpack(download(package, release, root, scratch), scratch / "tree")
        if (tree / "Cargo.toml.orig").exists():
            shutil.copy(tree / "Cargo.toml.orig", tree / "Cargo.toml")
        git = ["git", *IDENTITY, f"--git-dir={package.repository(root)}/.git", "--work-tree=."]
        run(*git, "add", "--all", cwd=tree)
        run(*git, "commit", "--allow-empty", "--message", f"Release {release}", cwd=tree)
        run(*git, "tag", release, cwd=tree)


def fetch(package: Package, root: Path) -> None:
    repository = package.repository(root)
    run("git", "init", repository, cwd=root)
    (repository / ".git/info/exclude").write_text("\n".join(BUILD_PRODUCTS))
    present = run("git", "tag", cwd=repository).split()
    for release in package.releases:
        if release not in present:
            try:
                commit(package, release, root)
            except subprocess.CalledProcessError as error:
                print(f"{package.name} {release}: {error.stderr[-300:]}", file=sys.stderr)
            except StopIteration:
                print(f"{package.name} {release}: no source found", file=sys.stderr)


def review(root: Path, tribunal: Path, chosen: list[Package], options: list[str]) -> None:
    changes = held = 0
    for package in chosen:
        fetched = run("git", "tag", cwd=package.repository(root)).split()
        for old, new in pairwise(release for release in package.releases if release in fetched):
            with tempfile.TemporaryDirectory() as home:
                target = ["--range", f"{old}..{new}", "--checks-only", "--allow-large", "--format", "json"]
                done = subprocess.run(
                    [tribunal, "-C", package.repository(root), "review", *target, *options],
                    env={"PATH": os.environ["PATH"], "TRIBUNAL_HOME": home, "TRIBUNAL_ENGINE_PATH": home},
                    capture_output=True,
                    text=True,
                    check=False,
                )
            if done.returncode != 0:
                print(f"{package.name} {old}..{new}: {done.stderr.strip()}", file=sys.stderr)
                continue
            changes += 1
            report = json.loads(done.stdout)
            held += len(report["held"])
            for finding in report["findings"]:
                kept = {key: finding[key] for key in ("sources", "severity", "path", "line", "title", "quote")}
                change = {"package": package.repository(root).name, "range": f"{old}..{new}"}
                print(json.dumps(change | kept), flush=True)
    print(f"{changes} changes reviewed, {held} hints held", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["fetch", "review"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tribunal", type=Path, default=Path("target/release/tribunal"))
    parser.add_argument("--set", default="sample", choices=sorted({package.group for package in packages()}))
    arguments, review_options = parser.parse_known_args()
    root = arguments.folder.resolve()
    root.mkdir(parents=True, exist_ok=True)
    chosen = [package for package in packages() if package.group == arguments.set]
    if arguments.action == "fetch":
        for package in chosen:
            fetch(package, root)
    else:
        review(root, arguments.tribunal.resolve(), chosen, review_options)


if __name__ == "__main__":
    main()
