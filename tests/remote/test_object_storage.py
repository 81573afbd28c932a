import io
import json
import pickle
import sys
from datetime import datetime

import polars as pl
import pytest

from dagengine.runtime import execute
from dagengine.session import Session
from formats.errors import HiveError
from formats.layout import list_files
from formats.stores import s3
from tests.remote.servers import KEY, SECRET, free_port
from tests.support import MODES, printed


def parquet(frame, **options):
    frame.write_parquet(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


@pytest.fixture
def fetched(monkeypatch):
    """The length of each range that is read."""
    lengths, read = [], s3.S3Store.read
    monkeypatch.setattr(s3.S3Store, "read", lambda *call: lengths.append(call[3] - call[2]) or read(*call))
    return lengths


@pytest.mark.parametrize("stored", ["textfile", "orc", "parquet", "avro", "sequencefile", "rcfile", "jsonfile"])
def test_every_format_is_written_and_read(stored, bucket, hive):
    hive(f"""
        CREATE TABLE t (n INT, at TIMESTAMP, tags ARRAY<STRING>) PARTITIONED BY (p STRING) STORED AS {stored}
            LOCATION '{bucket.url}/t';
        INSERT INTO t PARTITION (p = 'AC/DC +é') SELECT 1, timestamp('9999-01-02 03:04:05'), array('a', 'b');
        INSERT INTO t PARTITION (p = 'AC/DC +é') SELECT 2, timestamp('2020-01-02 03:04:05'), array('c')""")
    directory = "t/p=AC%2FDC +é"
    assert bucket.listing() == ["t/", f"{directory}/000000_0", f"{directory}/000000_0_copy_1"]
    assert hive("SELECT * FROM t; SELECT count(*), max(p) FROM t; SELECT INPUT__FILE__NAME FROM t WHERE n = 1") == [
        '1\t9999-01-02 03:04:05\t["a","b"]\tAC/DC +é',
        '2\t2020-01-02 03:04:05\t["c"]\tAC/DC +é',
        "2\tAC/DC +é",
        f"{bucket.url}/{directory}/000000_0",
    ]


@pytest.mark.parametrize("mode", ["tez", "mr", "many_tasks", "cached"])
def test_files_of_other_programs_are_listed_in_pages_and_read_on_task_threads(mode, bucket, session, hive):
    for number in range(7):
        bucket.put(f"logs/day={number % 2}/{number}.txt", f"{number}\n".encode() * 30)
    for other in ("day=0/", "day=0/_SUCCESS", "day=1/.hidden/a", "day=1_$folder$"):
        bucket.put(f"logs/{other}", b"" if other.endswith(("/", "$")) else b"99\n")
    bucket.put("logs2/day=0/a", b"99\n")
    for name, value in {**MODES[mode], "fs.s3a.paging.maximum": "2"}.items():
        session.settings.set(name, value)
    hive(f"CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (day INT) LOCATION 's3://{bucket.name}/logs/'")
    hive("MSCK REPAIR TABLE t")
    assert hive("SELECT day, sum(n) FROM t GROUP BY day ORDER BY day") == ["0\t360", "1\t270"]


@pytest.mark.parametrize("stored", ["parquet", "orc"])
def test_a_query_fetches_only_the_columns_and_row_groups_that_it_needs(stored, bucket, hive, fetched):
    import pyarrow.orc

    frame = pl.select(n=pl.int_range(600_000)).with_columns(noise=pl.col("n").hash().cast(pl.String))
    pyarrow.orc.write_table(frame.to_arrow(), orc := io.BytesIO(), stripe_size=1 << 21)
    data = parquet(frame, row_group_size=100_000) if stored == "parquet" else orc.getvalue()
    bucket.put("t/part", data)
    hive(f"CREATE EXTERNAL TABLE t (n BIGINT, noise STRING) STORED AS {stored} LOCATION '{bucket.url}/t'")
    assert hive("SET dagengine.cache.size=0; SELECT sum(n) FROM t") == [str(sum(range(600_000)))]
    assert 0 < sum(fetched) < len(data) / 3
    fetched.clear()
    assert hive("SELECT noise FROM t WHERE n = 350000") == [frame["noise"][350_000]]
    assert 0 < sum(fetched) < len(data) / 2


def test_parquet_row_groups_keep_their_order_and_their_filters(bucket, hive):
    frame = pl.DataFrame({"n": range(10), "at": [datetime(2020, 1, day + 1) for day in range(10)]})
    bucket.put("t/part", parquet(frame, row_group_size=3))
    hive(f"CREATE EXTERNAL TABLE t (n INT, at TIMESTAMP, gone INT) STORED AS PARQUET LOCATION '{bucket.url}/t'")
    assert hive("SELECT n FROM t WHERE at > '2020-01-05'") == ["5", "6", "7", "8", "9"]
    assert hive("SELECT gone FROM t") == ["NULL"] * 10
    assert hive("SET mapreduce.input.fileinputformat.split.maxsize=1; SELECT n FROM t") == list("0123456789")


def test_the_cache_serves_an_object_until_it_is_replaced(bucket, hive, fetched):
    bucket.put("t/a", b"1\n2\n")
    hive(f"SET dagengine.cache.after.reads=0; CREATE EXTERNAL TABLE t (n INT) LOCATION '{bucket.url}/t'")
    assert hive("SELECT sum(n) FROM t") == ["3"]
    fetched.clear()
    assert (hive("SELECT sum(n) FROM t"), fetched) == (["3"], [])
    bucket.put("t/a", b"3\n4\n")
    assert hive("SELECT sum(n) FROM t") == ["7"]


def test_an_object_that_is_replaced_after_it_was_listed_is_not_read(bucket, session):
    bucket.put("t/a", b"old")
    with session.warehouse.using_stores():
        [file] = list_files(f"{bucket.url}/t")
    bucket.put("t/a", b"new")
    with pytest.raises(HiveError, match="replaced it while"):
        file.open().read()


def test_load_data_copies_local_files_and_moves_others_between_any_stores(bucket, new_bucket, hive, tmp_path):
    (tmp_path / "a").write_text("1\n")
    (tmp_path / "b").write_text("2\n")
    other = new_bucket()
    for store, key, data in ((bucket, "in/c1", b"3\n"), (bucket, "in/d", b"4\n"), (other, "in/e", b"5\n")):
        store.put(key, data)
    hive(f"""
        CREATE TABLE t (n INT) LOCATION '{bucket.url}/t'; CREATE TABLE here (n INT);
        LOAD DATA LOCAL INPATH '{tmp_path}/a' INTO TABLE t; LOAD DATA INPATH '{tmp_path}/b' INTO TABLE t;
        LOAD DATA INPATH '{bucket.url}/in/c*' INTO TABLE t; LOAD DATA INPATH '{other.url}/in' INTO TABLE t;
        LOAD DATA INPATH '{bucket.url}/in/d' INTO TABLE here""")
    assert hive("SELECT * FROM t; SELECT * FROM here") == ["1", "2", "3", "5", "4"]
    assert (bucket.listing(), other.listing()) == (["t/", "t/a", "t/b", "t/c1", "t/e"], [])
    assert [(tmp_path / name).exists() for name in "ab"] == [True, False]
    assert hive(f"LOAD DATA INPATH 's3://{bucket.name}/t/b' OVERWRITE INTO TABLE t; SELECT * FROM t") == ["2"]


def test_load_data_sorts_remote_rows_into_partitions(bucket, hive):
    bucket.put("in/a", b"1\x01x\n2\x01y\n")
    hive(f"CREATE TABLE t (n INT) PARTITIONED BY (p STRING); LOAD DATA INPATH '{bucket.url}/in' INTO TABLE t")
    assert hive("SELECT * FROM t") == ["1\tx", "2\ty"]


def test_overwritten_and_dropped_files_go_to_the_buckets_trash_until_it_expires(bucket, hive, monkeypatch):
    hive(
        f"CREATE TABLE t LOCATION '{bucket.url}/a/t' AS SELECT 1 AS n; INSERT OVERWRITE TABLE t SELECT 2; DROP TABLE t"
    )
    assert bucket.listing("a") == []
    assert sorted(bucket.get(key) for key in bucket.listing(".Trash/") if key.endswith("/a/t/000000_0")) == [
        b"1\n",
        b"2\n",
    ]
    monkeypatch.setattr("dagengine.warehouse.remote.is_expired", lambda name: True)
    hive(f"CREATE TABLE t LOCATION '{bucket.url}/a/t' AS SELECT 1 AS n; DROP TABLE t PURGE")
    assert bucket.listing() == []


def test_a_truncated_table_keeps_its_directory(bucket, hive):
    hive(f"SET fs.trash.interval=0; CREATE TABLE t LOCATION '{bucket.url}/t' AS SELECT 1 AS n; TRUNCATE TABLE t")
    assert bucket.listing() == ["t/"]


def test_a_failed_insert_leaves_nothing(bucket, hive):
    hive(f"CREATE TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '{bucket.url}/t'")
    with pytest.raises(HiveError, match=r"created\.files"):
        hive("SET hive.exec.max.created.files=0; INSERT INTO t PARTITION (p = 1) VALUES (1)")
    assert bucket.listing() == ["t/"]


@pytest.mark.parametrize(
    ("actions", "statement"),
    [(["s3:GetObject", "s3:PutObject"], "INSERT INTO t VALUES (2)"), (["s3:*"], "TRUNCATE TABLE t")],
)
def test_too_few_rights_fail_a_change_and_block_nothing(actions, statement, bucket, hive):
    hive(f"CREATE TABLE t LOCATION '{bucket.url}/t' AS SELECT 1 AS n")
    allow, name = {"Effect": "Allow", "Principal": "*"}, f"arn:aws:s3:::{bucket.name}"
    rights = [
        allow | {"Action": "s3:ListBucket", "Resource": name},
        allow | {"Action": actions, "Resource": f"{name}/t/*"},
    ]
    bucket.client.put_bucket_policy(
        Bucket=bucket.name, Policy=json.dumps({"Version": "2012-10-17", "Statement": rights})
    )
    hive("SET fs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider")
    with pytest.raises(HiveError, match="access is denied"):
        hive(statement)
    assert hive("SELECT * FROM t") == ["1"]


def test_a_directory_is_overwritten_only_if_a_query_wrote_it(bucket, hive):
    hive("".join(f"INSERT OVERWRITE DIRECTORY '{bucket.url}/out' SELECT {number};" for number in (1, 2)))
    assert [bucket.get(key) for key in bucket.listing("out")] == [b"2\n"]
    bucket.put("photos/cat.jpg", b"cat")
    for location, reason in (("photos", "no query wrote"), ("", "whole bucket"), ("a/../..", "whole bucket")):
        with pytest.raises(HiveError, match=reason):
            hive(f"INSERT OVERWRITE DIRECTORY '{bucket.url}/{location}' SELECT 1")
    hive(f"CREATE TABLE t (s STRING) LOCATION '{bucket.url}'; DROP TABLE t")
    assert bucket.get("photos/cat.jpg") == b"cat"


def test_dfs(bucket, hive, tmp_path):
    (tmp_path / "tree" / "sub").mkdir(parents=True)
    (tmp_path / "tree" / "sub" / "a").write_text("one\n")
    url = bucket.url
    hive(f"""dfs -mkdir -p {url}/x/y; dfs -put {tmp_path}/tree {url}/x; dfs -cp {url}/x/tree/sub/a {url}/x/y;
        dfs -mv {url}/x/y/a {url}/x/y/b; dfs -touchz {url}/x/y/c; dfs -test -d {url}/x/y""")
    assert hive(f"dfs -ls -C -R {url}/x") == [
        f"{url}/x/{name}" for name in ("tree", "tree/sub", "tree/sub/a", "y", "y/b", "y/c")
    ]
    assert hive(f"dfs -ls {url}/x/y/b")[0].split()[::4] == ["-rw-rw-rw-", "4"]
    assert hive(f"dfs -cat {url}/x/*/{{b,c}}; dfs -du -s {url}/x") == ["one", f"8  8  {url}/x"]
    hive(f"dfs -get {url}/x/tree {tmp_path}/back; dfs -getmerge {url}/x {tmp_path}/all; dfs -rm -r -skipTrash {url}/x")
    assert [(tmp_path / name).read_text() for name in ("back/sub/a", "all")] == ["one\n", "one\none\n"]
    assert bucket.listing() == []


def test_an_overlay_changes_no_object(bucket, session, hive, tmp_path):
    hive(f"CREATE TABLE t LOCATION '{bucket.url}/t' AS SELECT 1 AS n")
    with Session({**dict(session.settings), "dagengine.warehouse.overlay": str(tmp_path / "overlay")}) as trial:
        assert printed(trial, "INSERT INTO t VALUES (2); SELECT * FROM t; DROP TABLE t") == ["1", "2"]
    assert bucket.listing() == ["t/000000_0"]


def test_a_compatible_scheme_has_its_own_endpoint_and_keys(bucket, tmp_path):
    with Session({"hive.metastore.warehouse.dir": str(tmp_path)}) as session:
        create = f"CREATE TABLE t LOCATION 'cosn://{bucket.name}/t' AS SELECT 1 AS n"
        with pytest.raises(HiveError, match=r"Set fs\.cosn\.endpoint"):
            printed(session, create)
        script = f"""SET fs.cosn.endpoint={bucket.endpoint.removeprefix("http://")};
            SET fs.s3a.connection.ssl.enabled=false; SET fs.cosn.userinfo.secretId={KEY};
            SET fs.cosn.userinfo.secretKey={SECRET}; {create}; SELECT * FROM t"""
        assert printed(session, script) == ["1"]
    assert bucket.get("t/000000_0") == b"1\n"


def test_another_scheme_of_the_library_follows(hive, tmp_path):
    url = f"memory://{tmp_path.name}"
    hive(f"""CREATE DATABASE d LOCATION '{url}/d'; CREATE TABLE d.t (n INT) PARTITIONED BY (p INT) STORED AS PARQUET;
        INSERT INTO d.t PARTITION (p = 1) VALUES (1); INSERT OVERWRITE TABLE d.t PARTITION (p = 1) VALUES (2);
        ALTER TABLE d.t RENAME TO d.u""")
    assert hive(f"SELECT * FROM d.u; dfs -ls -C -R {url}/d") == [
        "2\t1",
        *(f"{url}/d/{name}" for name in ("u", "u/p=1", "u/p=1/000000_0")),
    ]


def test_credentials_belong_to_a_session_and_stay_in_its_process(bucket, session, hive, monkeypatch):
    bucket.put("t/a", b"1\n")
    hive(f"SET dagengine.cache.after.reads=0; CREATE EXTERNAL TABLE t (n INT) LOCATION '{bucket.url}/t'")
    assert hive("SELECT sum(n) FROM t") == ["1"]
    with session.warehouse.using_stores():
        shipped = pickle.dumps(list_files(f"{bucket.url}/t"))
    assert SECRET.encode() not in shipped and KEY.encode() not in shipped
    with Session({"hive.metastore.warehouse.dir": session.warehouse.root}) as other:
        monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
        with pytest.raises(HiveError, match=r"no credentials.*fs\.s3a\.access\.key"):
            printed(other, "SELECT sum(n) FROM t")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
        assert printed(other, "SELECT sum(n) FROM t") == ["1"]
    assert pickle.loads(shipped)[0].open().read() == b"1\n"


@pytest.mark.parametrize(
    ("setting", "location", "message"),
    [
        ("a=b", "s3a://no-such-bucket/t", "no such bucket"),
        ("fs.s3a.secret.key=wrong-secret", "{url}/t", "refused the keys"),
        ("fs.s3a.secret.key=", "{url}/t", "set both"),
        ("fs.s3a.endpoint=http://127.0.0.1:{port}", "{url}/t", "Could not connect"),
        ("fs.s3a.endpoint=http://", "{url}/t", "Invalid endpoint"),
        ("fs.s3a.paging.maximum=many", "{url}/t", "whole number"),
        ("fs.s3a.encryption.algorithm=SSE-C", "{url}/t", "only AES256"),
        ("a=b", "s3a://key:wrong-secret/x@bucket/t", "holds a password"),
        ("a=b", "s3a:///t", "names no bucket"),
        ("a=b", "gs://bucket/t", "needs a driver.*gcsfs"),
        ("a=b", "unheard://bucket/t", r"not known.*fs\.unheard\.endpoint"),
    ],
)
def test_a_store_that_cannot_be_reached_says_why(setting, location, message, bucket, hive, monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    script = f"SET fs.s3a.attempts.maximum=1; SET {setting}; CREATE EXTERNAL TABLE t (n INT) LOCATION '{location}'"
    with pytest.raises(HiveError, match=message) as caught:
        hive(script.format(url=bucket.url, port=free_port()))
    assert "wrong-secret" not in str(caught.value)
    assert hive("SHOW TABLES") == []


def test_without_the_extra_the_error_says_what_to_install(bucket, hive, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(HiveError, match=r"pip install 'dagengine\[s3\]'"):
        hive(f"SET fs.s3a.attempts.maximum=9; dfs -ls {bucket.url}")


@pytest.mark.parametrize("rows", [10, 50_000])
@pytest.mark.parametrize(("status", "attempts"), [(None, 4), (503, 4), (403, 1)])
def test_an_outage_gets_four_attempts_and_a_refusal_one(status, attempts, rows, bucket, hive, monkeypatch):
    from botocore.exceptions import ClientError, ConnectionClosedError
    from s3fs.errors import translate_boto_error

    bucket.put("t/a", b"1\n" * rows)
    hive(f"SET dagengine.cache.size=0; CREATE EXTERNAL TABLE t (n INT) LOCATION '{bucket.url}/t'")
    started, batches, get = [], execute._batches, s3._get

    async def failing(*request):
        if not started:
            return await get(*request)
        if not status:
            raise ConnectionClosedError(endpoint_url=bucket.endpoint)
        response = {"Error": {"Code": str(status)}, "ResponseMetadata": {"HTTPStatusCode": status}}
        raise translate_boto_error(ClientError(response, "GetObject"))

    monkeypatch.setattr(s3, "_get", failing)
    monkeypatch.setattr(execute, "_batches", lambda *call, **options: started.append(1) or batches(*call, **options))
    with pytest.raises(HiveError, match="Cannot read"):
        hive("SELECT sum(n) FROM t")
    assert len(started) == attempts
