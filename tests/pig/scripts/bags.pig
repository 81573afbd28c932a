P = LOAD '$data/players' AS (name:chararray, team:chararray, score:int, hours:double);
G = GROUP P BY team;
-- The same block, on bags that a GROUP has yet to build and on bags that are built.
DEFINE summary(groups) RETURNS out {
    $out = FOREACH $groups {
        good = FILTER P BY score > 5;
        scores = DISTINCT P.score;
        sorted = ORDER P BY hours DESC;
        best = LIMIT sorted 1;
        doubled = FOREACH good GENERATE score * 2;
        above = FILTER P BY score > AVG(P.score) AND team == group;
        n = COUNT_STAR(good);
        GENERATE group, n, COUNT(scores), SUM(scores), COUNT_STAR(scores), FLATTEN(best.name), SUM(doubled), above.score;
    }
};
X = summary(G);
DUMP X;
--| (,0,1,3,1,dee,,{})
--| (blue,2,1,7,1,eli,28,{})
--| (red,2,2,30,3,ann,60,{(20)})
built = FOREACH G GENERATE *;
X = summary(built);
DUMP X;
--| (,0,1,3,1,dee,,{})
--| (blue,2,1,7,1,eli,28,{})
--| (red,2,2,30,3,ann,60,{(20)})
X = FOREACH G { pairs = DISTINCT P.(score, team); GENERATE group, COUNT(pairs), TOP(1, 3, P).name; }
DUMP X;
--| (,1,{(dee)})
--| (blue,1,{(eli)})
--| (red,2,{(ann)})

N = LOAD '$data/nested' AS (id, t:(n:int, s:chararray), b:{row:(n:int, s:chararray)}, m:map[]);
DUMP N;
--| (a,(1,x),{(1,p),(3,q),(2,p)},[k#1,j#two])
--| (b,(,y),{},[])
--| (c,,,[k#(4,5)])
DESCRIBE N;
--| N: {id: bytearray,t: (n: int,s: chararray),b: {row: (n: int,s: chararray)},m: map[]}
X = FOREACH N GENERATE id, t.n, SIZE(t), COUNT(b), MAX(b.n), (int)m#'k' + 1, SIZE(m), KEYSET(m);
DUMP X;
--| (a,1,2,3,3,2,2,{(k),(j)})
--| (b,,2,0,,,0,{})
--| (c,,,,,,1,{(k)})
-- An empty bag drops its row, and a null one keeps it.
X = FOREACH N GENERATE id, FLATTEN(b.n);
DUMP X;
--| (a,1)
--| (a,3)
--| (a,2)
--| (c,)
X = FOREACH N GENERATE id, FLATTEN(m) AS (k, v);
DUMP X;
--| (a,k,1)
--| (a,j,two)
--| (c,k,(4,5))
X = FOREACH (FILTER N BY id == 'a') GENERATE FLATTEN(m) AS key;
DUMP X;
--| (k)
--| (j)
A = FILTER N BY id == 'a';
X = FOREACH A {
    low = FILTER b BY n <= t.n;
    letters = DISTINCT b.s;
    both = CROSS low, letters;
    spelt = FOREACH low GENERATE n, FLATTEN(TOKENIZE(CONCAT(s, ' z')));
    GENERATE both, spelt, BagToString(b, '-'), BagToTuple(letters), SUBTRACT(b, low), DIFF(letters, {('q'), ('r')});
};
DUMP X;
--| ({(1,p,p),(1,p,q)},{(1,p),(1,z)},1-p-3-q-2-p,(p,q),{(3,q),(2,p)},{(p),(r)})
X = FOREACH A GENERATE (id, 1), {id, 2.5}, ['x'#1, 'y'#2]#'y', TOMAP('k', t), TOMAP(b.(s, n))#'p', {}, VALUELIST(m);
DUMP X;
--| ((a,1),{(a),(2.5)},2,[k#(1,x)],2,{},{(1),(two)})

-- Without a schema, a row has as many fields as its line.
U = LOAD '$data/teams';
DESCRIBE U;
--| Schema for U unknown.
X = FOREACH (FILTER U BY $0 MATCHES 'r.*') GENERATE $1, $5, *, $1..;
DUMP X;
--| (Oslo,,red,Oslo,Oslo)
V = LOAD '$data/players';
X = FOREACH (JOIN U BY $0, V BY $1) GENERATE $1, $4 + 1, $4 + 1.5, $4 + $5;
X = FILTER X BY $0 == 'Lima';
DUMP X;
--| (Lima,8,8.5,9.0)
--| (Lima,8,8.5,11.0)
X = FOREACH (GROUP V BY $1) GENERATE group, SUM(V.$2), MAX(V.$2);
DUMP X;
--| (,3.0,3.0)
--| (blue,14.0,7.0)
--| (red,30.0,20.0)
X = FOREACH (ORDER (FILTER V BY $2 > 3) BY $2, $0) GENERATE $2;
DUMP X; -- in order
--| (10)
--| (20)
--| (7)
--| (7)

-- PigStorage reads an empty line as null, which COUNT leaves out.
lines = LOAD '$data/story' AS (line:chararray);
words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
X = FOREACH (GROUP words BY word) GENERATE group, COUNT(words);
DUMP X;
--| (,0)
--| (cat,2)
--| (dog,1)
--| (end,1)
--| (the,3)
