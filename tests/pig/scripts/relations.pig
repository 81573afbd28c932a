P = LOAD '$data/players' AS (name:chararray, team:chararray, score:int, hours:double);
T = LOAD '$data/teams' AS (team:chararray, city:chararray);

-- COUNT passes over a tuple whose first field is null; null keys form one group.
G = GROUP P BY team;
X = FOREACH G GENERATE group, COUNT(P), COUNT_STAR(P), SUM(P.score), AVG(P.score), MIN(P.name), MAX(P.hours);
DUMP X;
--| (,1,1,3,3.0,dee,)
--| (blue,2,2,14,7.0,bob,4.0)
--| (red,2,3,30,15.0,ann,1.5)
DESCRIBE X;
--| X: {group: chararray,long,long,long,double,chararray,double}
X = FOREACH (FILTER G BY SUM(P.score) > 10) GENERATE group, P.name;
DUMP X;
--| (blue,{(bob),(eli)})
--| (red,{(ann),(cyd),()})
X = FOREACH (GROUP P BY (team, score)) GENERATE FLATTEN(group), group.score + 1, COUNT_STAR(P) AS n;
X = FILTER X BY n > 1;
DUMP X;
--| (blue,7,8,2)
DESCRIBE X;
--| X: {group::team: chararray,group::score: int,int,n: long}
X = FOREACH (GROUP (FILTER P BY score > 99) ALL) GENERATE COUNT($1);
DUMP X;

-- The null keys of different inputs stay apart.
C = COGROUP P BY team, T BY team;
X = FOREACH C GENERATE group, COUNT_STAR(P), T.city, IsEmpty(P);
DUMP X;
--| (,1,{},false)
--| (,0,{(Nowhere)},true)
--| (blue,2,{(Lima)},false)
--| (green,0,{(Rome)},true)
--| (red,3,{(Oslo)},false)
X = FOREACH C GENERATE FLATTEN(T.city), FLATTEN((IsEmpty(P) ? {('none')} : P.name));
DUMP X;
--| (Nowhere,none)
--| (Lima,bob)
--| (Lima,eli)
--| (Rome,none)
--| (Oslo,ann)
--| (Oslo,cyd)
--| (Oslo,)

J = JOIN P BY team FULL OUTER, T BY team;
DESCRIBE J;
--| J: {P::name: chararray,P::team: chararray,P::score: int,P::hours: double,T::team: chararray,T::city: chararray}
X = FOREACH (FILTER J BY P::team IS NULL) GENERATE name, city;
DUMP X;
--| (dee,)
--| (,Rome)
--| (,Nowhere)
X = FOREACH (JOIN T BY team LEFT, P BY team USING 'replicated') GENERATE city, score;
DUMP X;
--| (Oslo,10)
--| (Oslo,)
--| (Oslo,20)
--| (Rome,)
--| (Nowhere,)
--| (Lima,7)
--| (Lima,7)
Q = P;
X = FOREACH (JOIN P BY (team, score), Q BY (team, score)) GENERATE P::name, Q::name;
X = FILTER X BY $0 < $1;
DUMP X;
--| (bob,eli)
X = FOREACH (JOIN P BY team, T BY team, Q BY team) GENERATE city;
X = FOREACH (GROUP X BY city) GENERATE group, COUNT(X);
DUMP X;
--| (Lima,4)
--| (Oslo,9)
X = FOREACH (GROUP (CROSS P, T) ALL) GENERATE group, COUNT_STAR($1);
DUMP X;
--| (all,24)

X = UNION ONSCHEMA (FILTER T BY city == 'Rome'), (FOREACH (FILTER P BY score == 3) GENERATE score, name AS city);
DUMP X;
--| (green,Rome,)
--| (,dee,3)
X = UNION (FOREACH (LIMIT P 1) GENERATE score), (FOREACH (LIMIT P 1) GENERATE hours);
DUMP X;
--| (10.0)
--| (1.5)
SPLIT P INTO high IF score >= 10, low OTHERWISE, unknown OTHERWISE ALL;
X = FOREACH (COGROUP high ALL, low ALL, unknown ALL) GENERATE COUNT_STAR(high), COUNT_STAR(low), COUNT_STAR(unknown);
DUMP X;
--| (2,3,4)
X = DISTINCT (FOREACH P GENERATE team);
DUMP X;
--| ()
--| (blue)
--| (red)

-- Null is the smallest value.
X = FOREACH (ORDER P BY score DESC, name) GENERATE name, score;
DUMP X; -- in order
--| (,20)
--| (ann,10)
--| (bob,7)
--| (eli,7)
--| (dee,3)
--| (cyd,)
X = LIMIT (ORDER P BY score) 2;
DUMP X; -- in order
--| (cyd,red,,0.5)
--| (dee,,3,)
X = LIMIT T 3;
DUMP X; -- in order
--| (,Nowhere)
--| (green,Rome)
--| (red,Oslo)
R = RANK P BY score DESC;
D = RANK P BY score DESC DENSE;
N = RANK P;
X = FOREACH (JOIN R BY name, D BY name, N BY name) GENERATE R::name, R::rank_P, D::rank_P, N::rank_P;
DUMP X;
--| (ann,2,2,1)
--| (bob,3,3,2)
--| (cyd,6,5,3)
--| (dee,5,4,4)
--| (eli,3,3,5)

-- A relation of one row serves as a scalar.
S = FOREACH (GROUP P ALL) GENERATE SUM(P.score) AS total, COUNT(P) AS named;
X = FOREACH (FILTER P BY score * 4 > S.total) GENERATE score * 100 / S.total;
DUMP X;
--| (42)
X = LIMIT (ORDER T BY city) S.named / 2;
DUMP X; -- in order
--| (blue,Lima)
--| (,Nowhere)
X = SAMPLE T 0;
DUMP X;
X = FOREACH (GROUP (SAMPLE T 1.0) ALL) GENERATE COUNT_STAR($1);
DUMP X;
--| (4)
X = STREAM T THROUGH `tr a-z A-Z | sed "/^R/d"` AS (team, city:chararray);
X = FILTER X BY team IS NULL;
DUMP X;
--| (,NOWHERE)
