"""What is known about programs, by name. A program that is missing here is treated with more suspicion."""

import re
from dataclasses import dataclass, field

from engine.shell.options import Options

_VERSION = re.compile(r"(?<=[a-z])[\d.]++$")


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@dataclass(frozen=True)
class Wrapper:
    """A program that runs the command which follows its own options."""

    options: Options = field(default_factory=Options)
    # How many operands of its own come first, such as a host or a duration.
    operands: int = 0
    # Its options may also follow those operands.
    late_options: bool = False
    # It joins the words with spaces and gives them to a shell.
    joins_words: bool = False
    # The options whose value is a script.
    scripts: tuple[str, ...] = ()
    # With no command it starts a shell, which reads standard input.
    starts_shell: bool = False
    # The options with which it runs no command, such as `sudo -l`.
    no_op_options: tuple[str, ...] = ()


@dataclass(frozen=True)
class SqlClient:
    dialect: str
    # The options whose value is SQL, and those that name a file of it.
    statements: tuple[str, ...]
    files: tuple[str, ...] = ()
    # Its other options that take a value. The rest need no description.
    value_options: str = ""
    no_op_options: tuple[str, ...] = ()
    # The operands after the database are SQL.
    takes_operands: bool = False

    @property
    def options(self) -> Options:
        return Options(
            " ".join(f"{name}=" for name in (*self.statements, *self.files)) + f" {self.value_options}"
        )


_CONTAINER_EXEC = Wrapper(
    Options(
        "-d -i -t -T --detach --interactive --tty --no-TTY --no-tty --privileged "
        "-e= -u= -w= --env= --env-file= --index= --user= --workdir="
    ),
    operands=1,
)
_KUBECTL_EXEC = Wrapper(
    Options("-i -t -q --stdin --tty --quiet -c= -n= --container= --namespace= --context= --kubeconfig="),
    operands=1,
    late_options=True,
)
_NPX = Wrapper(
    Options("-y -q --yes --no --no-install --quiet -p= --package= -c= --call="), scripts=("-c", "--call")
)
_SU = Wrapper(
    Options("-l -m -p --login -c= -g= -s= -u= --command= --group= --shell= --user="),
    operands=1,
    late_options=True,
    scripts=("-c", "--command"),
    starts_shell=True,
)
_UV_OPTIONS = Options(
    "-q -m --quiet --module --frozen --locked --no-sync --no-project --isolated --all-extras --dev --no-dev "
    "-p= --python= --with= --from= --extra= --group= --project= --directory= --package= --env-file="
)

# A key of two words is a program and its verb.
WRAPPERS = {
    "builtin": Wrapper(),
    "bundle exec": Wrapper(),
    "bunx": _NPX,
    "busybox": Wrapper(),
    "chroot": Wrapper(Options("--userspec="), operands=1, starts_shell=True),
    "command": Wrapper(Options("-p -v -V"), no_op_options=("-v", "-V")),
    "doas": Wrapper(Options("-n -s -u="), starts_shell=True),
    "docker exec": _CONTAINER_EXEC,
    "docker-compose exec": _CONTAINER_EXEC,
    "env": Wrapper(
        Options("-i -0 -v --ignore-environment -u= -C= -S= --unset= --chdir= --split-string="),
        scripts=("-S", "--split-string"),
    ),
    "eval": Wrapper(joins_words=True),
    "exec": Wrapper(Options("-c -l -a=")),
    "flock": Wrapper(
        Options("-n -s -x -o --nonblock --shared --exclusive -w= -E= --timeout= -c= --command="),
        operands=1,
        late_options=True,
        scripts=("-c", "--command"),
    ),
    "iex": Wrapper(joins_words=True, starts_shell=True),
    "invoke-expression": Wrapper(joins_words=True, starts_shell=True),
    "ionice": Wrapper(Options("-t -c= -n=")),
    "kubectl exec": _KUBECTL_EXEC,
    "nice": Wrapper(Options("-n= --adjustment=")),
    "nohup": Wrapper(),
    "npx": _NPX,
    "oc exec": _KUBECTL_EXEC,
    "parallel": Wrapper(
        Options("-0 -k --bar --keep-order -j= -n= --jobs="), joins_words=True, starts_shell=True
    ),
    "pipenv run": Wrapper(),
    "pnpm exec": Wrapper(),
    "podman exec": _CONTAINER_EXEC,
    "poetry run": Wrapper(),
    "setsid": Wrapper(Options("-c -f -w --fork --wait")),
    "ssh": Wrapper(
        Options(
            "-4 -6 -A -a -C -f -G -g -K -k -M -N -n -q -T -t -V -v -X -x -Y -y "
            "-B= -b= -c= -D= -E= -e= -F= -I= -i= -J= -L= -l= -m= -O= -o= -p= -Q= -R= -S= -W= -w="
        ),
        operands=1,
        late_options=True,
        joins_words=True,
        starts_shell=True,
        no_op_options=("-G", "-N", "-O", "-Q", "-V", "-W"),
    ),
    "stdbuf": Wrapper(Options("-e= -i= -o=")),
    "su": _SU,
    "sudo": Wrapper(
        Options(
            "-A -b -E -H -i -k -l -n -P -S -s -v --login --shell --non-interactive --preserve-env --set-home "
            "--stdin -C= -D= -g= -p= -u= --chdir= --group= --prompt= --user="
        ),
        starts_shell=True,
        no_op_options=("-l", "-v"),
    ),
    "time": Wrapper(Options("-p -v -l -a --verbose -f= -o= --format= --output=")),
    "timeout": Wrapper(
        Options("-v --foreground --preserve-status --verbose -k= -s= --kill-after= --signal="), operands=1
    ),
    "uv run": Wrapper(_UV_OPTIONS),
    "uvx": Wrapper(_UV_OPTIONS),
    "watch": Wrapper(Options("-b -c -d -e -g -t --color --differences -n= --interval="), joins_words=True),
    "xargs": Wrapper(
        Options(
            "-0 -o -p -r -t -x --null --no-run-if-empty --verbose -i? -l? --replace? "
            "-a= -d= -E= -I= -J= -L= -n= -P= -s= --arg-file= --delimiter= --max-args= --max-procs="
        )
    ),
}

SHELLS = names("ash bash csh dash fish ksh mksh sh tcsh zsh")
WINDOWS_SHELLS = names("cmd powershell pwsh")

# For each, the options whose value is code, and its other options that take a value.
INTERPRETERS = {
    "bun": (("-e", "-p", "--eval", "--print"), ""),
    "lua": (("-e",), "-l="),
    "mongo": (("--eval",), ""),
    "mongosh": (("--eval",), "-u= -p= --host= --port= --username= --password="),
    "node": (("-e", "-p", "-pe", "--eval", "--print"), "-r= --require= --import= --input-type="),
    "perl": (("-e", "-E"), "-i? -I? -M? -F?"),
    "php": (("-r",), "-d= -f= -S= -t="),
    "python": (("-c",), "-m= -W= -X="),
    "ruby": (("-e",), "-I= -r="),
    "tsx": (("-e", "-p", "--eval"), ""),
}
AWKS = names("awk gawk mawk nawk")

_MYSQL = SqlClient(
    "mysql",
    ("-e", "--execute", "--init-command"),
    value_options="-p? -u= -h= -P= -D= -S=",
    no_op_options=("-V",),
)
_PSQL = SqlClient(
    "postgres",
    ("-c", "--command"),
    ("-f", "--file"),
    "-d= -h= -p= -U= -v= -P= -F= -R= -o= -L= -T=",
    no_op_options=("-l", "--list", "-V"),
)
_SQLITE_OPTIONS = (
    "-separator= -newline= -nullvalue= -bail -batch -box -column -csv -echo -header -json -line -list "
    "-markdown -noheader -readonly -table"
)
SQL_CLIENTS = {
    "clickhouse-client": SqlClient("clickhouse", ("-q", "--query"), ("--queries-file",), "-h= -u= -d="),
    "cqlsh": SqlClient("postgres", ("-e", "--execute"), ("-f", "--file"), "-u= -p= -k="),
    "duckdb": SqlClient(
        "duckdb", ("-c", "-s", "-cmd"), ("-f", "-init"), _SQLITE_OPTIONS, takes_operands=True
    ),
    "mariadb": _MYSQL,
    "mycli": _MYSQL,
    "mysql": _MYSQL,
    "pgcli": _PSQL,
    "psql": _PSQL,
    "snowsql": SqlClient("snowflake", ("-q", "--query"), ("-f", "--filename"), "-a= -u= -d= -s= -c= -o="),
    "sqlcmd": SqlClient("tsql", ("-Q", "-q"), ("-i",), "-S= -U= -P= -d= -o="),
    "sqlite3": SqlClient(
        "sqlite", ("-cmd", "--cmd"), ("-init", "--init"), _SQLITE_OPTIONS, ("-version",), takes_operands=True
    ),
    "trino": SqlClient("trino", ("--execute",), ("-f", "--file")),
}

# Their arguments are names, patterns or text, so that `grep delete` and `echo rm` mean nothing.
DATA_ONLY_PROGRAMS = names(
    """
    : (( [ [[ ack ag basename bat cat cd chgrp chmod chown cmp column comm cp cut date declare df diff
    dirname du echo egrep export false fgrep file fold grep head help hexdump id jest jq less ln local
    logger ls man md5sum mkdir more mv mypy nl od paste pgrep popd printenv printf ps pushd pwd pytest read
    readlink readonly realpath rg ruff say sed select-string seq set sha1sum sha256sum sleep sort stat
    strings tac tail tee test touch tr tree true type typeset uniq unset vitest wc whatis whereis which
    write-host write-output xxd yes yq
    """
)
# Of those, some have an option that names a program to run.
PROGRAM_OPTIONS = {
    "ack": "--pager",
    "ag": "--pager",
    "man": "-P",
    "rg": "--pre",
    "sort": "--compress-program",
}

DESTRUCTIVE_PROGRAMS = names(
    """
    blkdiscard clear-content clear-disk del deluser dropdb dropuser erase fdisk flushall flushdb
    format-volume groupdel lvreduce lvremove mke2fs mkfs mkswap newfs parted pg_dropcluster pg_resetwal
    pvremove rd remove-item rimraf rm rmdir rmi sfdisk sgdisk shred srm truncate
    unlink userdel vgremove wipefs
    """
)

# Tools that take a verb, and how many words it has: `kubectl get`, but `aws s3 ls`.
VERB_LENGTHS = {
    **dict.fromkeys(
        names(
            """
            alembic apk apt apt-get brew bun cargo cdk dnf docker docker-compose flyway gem go gsutil helm
            kubectl npm oc pip pnpm podman poetry prisma pulumi rails rake rclone redis-cli systemctl
            terraform terragrunt tofu uv yarn yum zfs zpool
            """
        ),
        1,
    ),
    **dict.fromkeys(("aws", "az", "gcloud", "gh"), 2),
}

# Unlike `watch` or `exec`, these names are seldom anything but a program, wherever they stand.
UNAMBIGUOUS_NAMES = frozenset(
    {*DESTRUCTIVE_PROGRAMS, *INTERPRETERS, *SHELLS, *SQL_CLIENTS, *VERB_LENGTHS, *WINDOWS_SHELLS}
    | names("crontab curl dd django-admin fd find git make parallel pg_restore rsync ssh su sudo xargs")
)


def family(program: str) -> str:
    """The name under which a program is listed: `python` for `python3.11`, and `mkfs` for `mkfs.ext4`."""
    if program in SQL_CLIENTS or program in DATA_ONLY_PROGRAMS:
        return program
    return "mkfs" if program.startswith("mkfs.") else _VERSION.sub("", program)
