from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from dagengine.interfaces.common.completion import HiveCompleter


def test_completion_follows_the_context(session, hive):
    hive("""
        CREATE TABLE trips (rider string, `date` date) PARTITIONED BY (region string);
        CREATE TABLE trucks (rig int); CREATE DATABASE transit; CREATE TABLE transit.stops (street string)""")

    def complete(text):
        document = Document(text.replace("|", ""), text.index("|"))
        return [found.text for found in HiveCompleter(session).get_completions(document, CompleteEvent())]

    assert complete("sele|") == ["select"]
    assert complete("SELE|") == ["SELECT"]
    assert complete("select regexp_ex|") == ["regexp_extract("]
    assert complete("select * from tr|") == ["trips", "trucks", "transit"]
    assert complete("select * from transit.|") == ["stops"]
    assert complete("use tr|") == ["transit"]
    assert complete("select ri| from trips") == ["rider", "right"]
    assert complete("select ri|") == ["rider", "rig", "right"]
    assert complete("select t.| from trucks u join trips as t") == ["rider", "`date`", "region"]
    assert complete("select 1; select s.| from transit.stops s") == ["street"]
    assert complete("set hive.execution.e|") == ["hive.execution.engine"]
