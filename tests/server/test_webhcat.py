import base64
import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlencode

import pytest

from tests.server.running import PASSWORD

TABLE = "ddl/database/shop/table/sale"


@pytest.fixture
def call(server):
    def request(method, path, body=None, user="admin", **headers):
        if user:
            headers["Authorization"] = "Basic " + base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        text = None if body is None else json.dumps(body) if method == "PUT" else urlencode(body)
        with closing(HTTPConnection("127.0.0.1", server.http_port, timeout=60)) as connection:
            connection.request(method, f"/templeton/v1/{path}", text, headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    return request


def test_it_needs_the_login_and_refuses_web_pages(call):
    assert call("GET", "status") == (200, {"status": "ok", "version": "v1"})
    assert call("GET", "status?user.name=admin", user=None)[0] == call("GET", "status", user="nobody")[0] == 401
    assert (
        call("GET", "status", Origin="http://site.example")[0] == call("GET", "status", Host="site.example")[0] == 403
    )
    assert call("GET", "status", **{"Content-Length": "99999999999"})[0] == 413
    assert (call("GET", "jobs")[0], call("DELETE", "status")[0]) == (404, 405)


def test_the_life_of_a_table(call):
    names = {"database": "shop", "table": "sale"}
    columns = [{"name": "id", "type": "bigint"}, {"name": "price", "type": "float", "comment": "it's ${env:HOME}; \\"}]
    definition = {
        "columns": columns,
        "partitionedBy": [{"name": "country", "type": "string"}],
        "clusteredBy": {
            "columnNames": ["id"],
            "sortedBy": [{"columnName": "id", "order": "ASC"}],
            "numberOfBuckets": 2,
        },
        "format": {"storedAs": "rcfile", "rowFormat": {"fieldsTerminatedBy": "\x01"}},
        "tableProperties": {"team": "x"},
    }
    assert call("PUT", "ddl/database/shop", {"comment": "Hello"}) == (200, {"database": "shop"})
    assert call("GET", "ddl/database?like=s*") == (200, {"databases": ["shop"]})
    assert call("GET", "ddl/database/shop")[1]["comment"] == "Hello"
    assert call("PUT", TABLE, definition) == (200, names)
    assert call("PUT", TABLE, definition)[0] == 409
    assert call("GET", TABLE)[1] == names | {"columns": [*columns, *definition["partitionedBy"]]}
    assert call("GET", f"{TABLE}?format=extended")[1]["inputFormat"].endswith("RCFileInputFormat")
    assert call("PUT", f"{TABLE}/column/brand", {"type": "array<string>"})[0] == 200
    assert call("GET", f"{TABLE}/column/brand")[1]["column"] == {"name": "brand", "type": "array<string>"}
    assert call("PUT", f"{TABLE}/property/fruit", {"value": "apples"})[0] == 200
    assert call("GET", f"{TABLE}/property/fruit")[1]["property"] == {"fruit": "apples"}
    assert call("GET", f"{TABLE}/property")[1]["properties"]["team"] == "x"

    partition = f"{TABLE}/partition/" + quote("country='a/b'", safe="")
    assert call("PUT", partition, {})[0] == 200
    listed = [{"name": "country='a/b'", "values": [{"columnName": "country", "columnValue": "a/b"}]}]
    assert call("GET", f"{TABLE}/partition")[1]["partitions"] == listed
    assert call("GET", partition)[1]["location"].endswith("/sale/country=a%2Fb")
    assert [call(method, partition)[0] for method in ("DELETE", "GET")] == [200, 404]

    assert call("PUT", f"{TABLE}/like/copy", {})[0] == call("POST", TABLE, {"rename": "old"})[0] == 200
    assert call("GET", "ddl/database/shop/table")[1]["tables"] == ["copy", "old"]
    assert [call("DELETE", path)[0] for path in (TABLE, f"{TABLE}?ifExists=true")] == [404, 200]
    assert [call(method, "ddl/database/shop?option=cascade")[0] for method in ("DELETE", "GET")] == [200, 404]


def test_ddl_runs_a_script_until_it_fails(call):
    reply = call("POST", "ddl", {"exec": "CREATE TABLE t (a int); SHOW TABLES; DESCRIBE nope; DROP TABLE t"})[1]
    assert (reply["stdout"], reply["exitcode"]) == ("t\n", 1)
    assert reply["stderr"].startswith("OK\nOK\nFAILED: SemanticException [Error 10001]: Table not found nope")


def test_privileges_hold_and_values_stay_values(call):
    table = "ddl/database/default/table/t"
    assert call("PUT", table, {"columns": [{"name": "a", "type": "int"}]})[0] == 200
    for method, path in (("GET", table), ("GET", f"{table}/property"), ("DELETE", table), ("PUT", "ddl/database/d")):
        assert call(method, path, user="ann")[0] == 403
    assert call("GET", "ddl/database/default/table", user="ann")[1]["tables"] == []
    for body in ({"type": "int, b int"}, {"type": 5}, {}, ["int"]):
        assert call("PUT", f"{table}/column/c", body)[0] == 400
    assert call("DELETE", f"{table}/partition/" + quote("p=1), PARTITION (p=2"))[0] == 400
