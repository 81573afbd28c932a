SET pig.datetime.default.tz 'Europe/Paris';
N = LOAD '$data/numbers' AS (x);
X = FOREACH N GENERATE (int)x, (long)x AS l, (double)x AS d, (int)x / 2, (int)x % 5, ((int)x > 5 ? 'big' : 'small');
DUMP X;
--| (12,12,12.0,6,2,big)
--| (100,100,100.0,50,0,big)
--| (3,3,3.9,1,3,small)
--| (,,,,,)
--| (,3000000000,3.0E9,,,)
--| (-7,-7,-7.0,-3,-2,small)
one = FOREACH (FILTER N BY x == '-7') GENERATE (int)x AS n, 'Pig Latin' AS s, (chararray)null AS none;
X = FOREACH one GENERATE n / 0, n / 2.0, n / 2F, 2147483647 + 1, -n, 1L - n, (chararray)n, (boolean)'TRUE', n IN (1, -7),
    (CASE n WHEN 1 THEN 'a' WHEN -7 THEN 'b' END), (CASE WHEN n > 0 THEN 1 ELSE 2.5 END), NOT (n < 0 AND none IS NULL);
DUMP X;
--| (,-3.5,-3.5,-2147483648,7,8,-7,true,true,b,2.5,false)
X = FOREACH one GENERATE ABS(n), ROUND(n / 2.0), ROUND(2.5F), ROUND_TO(0.125, 2), ROUND_TO(0.125, 2, 4), CEIL(n / 2.0),
    FLOOR(n / 2.0), SQRT(n), LOG(n + 7), LOG10(1000), CBRT(-8), EXP(0), ACOS(n), TANH(0);
DUMP X;
--| (7,-3,3,0.12,0.13,-3.0,-4.0,NaN,-Infinity,3.0,-2.0,1.0,NaN,0.0)
X = FOREACH one GENERATE SUBSTRING(s, 1, 3), SUBSTRING(s, 4, 99), SUBSTRING(s, 20, 30), INDEXOF(s, 'i'), INDEXOF(s, 'i', 2),
    INDEXOF(s, 'z'), INDEXOF(none, 'z'), LAST_INDEX_OF(s, 'i'), LCFIRST(s), UPPER(s), TRIM('\t a '), SIZE(s), SIZE(n),
    CONCAT(s, none), STARTSWITH(s, 'Pig'), ENDSWITH(s, 'Pig'), EqualsIgnoreCase(s, 'pig latin'), s MATCHES 'Pig';
DUMP X;
--| (ig,Latin,,1,7,-1,,7,pig Latin,PIG LATIN,a,9,1,,true,false,true,false)
X = FOREACH one GENERATE REPLACE(s, '(\\w)i', '$1!'), REGEX_EXTRACT(s, '(\\w+) (\\w+)', 2), REGEX_EXTRACT(s, '(\\d)', 1) IS NULL,
    REGEX_EXTRACT_ALL(s, '(.)(.*) (.*)'), REGEX_EXTRACT_ALL(s, '(P)'), REGEX_SEARCH(s, '(.)i'), SPRINTF('%s=%03d', s, n);
DUMP X;
--| (P!g Lat!n,Latin,true,(P,ig,Latin),,{(P),(t)},Pig Latin=-07)
X = FOREACH one GENERATE STRSPLIT(s), STRSPLIT('a,b,,', ','), STRSPLIT('a,b,,', ',', -1), STRSPLIT('a,b,c', ',', 2).$1,
    STRSPLIT(none), STRSPLITTOBAG(s, 'i'), TOKENIZE(s, 'ai'), FLATTEN(STRSPLIT('4:x', ':')) AS (a:int, b:chararray, c);
DUMP X;
--| ((Pig,Latin),(a,b),(a,b,,),b,c,,{(P),(g Lat),(n)},{(P),(g L),(t),(n)},4,x,)
DEFINE digest HiveUDF('hex');
X = FOREACH one GENERATE digest(s), ToDate('1/2/99 3:04:05.6', 'd/M/yy H:mm:ss.S'), ToDate('20240229', 'yyyyMMdd');
DUMP X;
--| (506967204C6174696E,1999-02-01T03:04:05.600+01:00,2024-02-29T00:00:00.000+01:00)

D = FOREACH one GENERATE ToDate('2024-01-31T23:30:05.5-03:00') AS a, ToDate('30/03/2024 12', 'dd/MM/YYYY HH') AS b, n;
X = FOREACH D GENERATE a, b, ToDate(0L), ToDate('2024-07-01', 'yyyy-MM-dd', '+05:30'), GetYear(a), GetDay(a), GetHour(b),
    GetMilliSecond(a), GetWeek(a), ToUnixTime(b), ToString(a, 'EEE d MMM yy HH:mm ZZ'), a < b;
DUMP X;
--| (2024-01-31T23:30:05.500-03:00,2024-03-30T12:00:00.000+01:00,1970-01-01T01:00:00.000+01:00,2024-07-01T00:00:00.000+05:30,2024,31,12,500,5,1711796400,Wed 31 Jan 24 23:30 -03:00,true)
X = FOREACH D GENERATE AddDuration(a, 'P1M'), AddDuration(b, 'P1D'), AddDuration(b, 'PT24H'), SubtractDuration(a, 'P1YT1.5S'),
    DaysBetween(b, a), DaysBetween(a, b), MonthsBetween(b, a), MonthsBetween(a, b), YearsBetween(b, ToDate('2020-04-01'));
DUMP X;
--| (2024-02-29T23:30:05.500-03:00,2024-03-31T12:00:00.000+02:00,2024-03-31T13:00:00.000+02:00,2023-01-31T23:30:04.000-03:00,58,-58,1,-1,3)
X = FOREACH (GROUP (FOREACH D GENERATE FLATTEN({a, b}) AS moment) ALL) GENERATE MAX($1.moment);
DUMP X;
--| (2024-03-30T12:00:00.000+01:00)

C = LOAD '$data/quoted.csv' USING org.apache.pig.piggybank.storage.CSVExcelStorage(',', 'NO_MULTILINE', 'UNIX', 'SKIP_INPUT_HEADER')
    AS (name:chararray, city:chararray);
DUMP C;
--| (Ng, Al,Oslo)
--| (say "hi",a\b)
X = LOAD '$data/{teams,story}' USING PigStorage('\t', '-tagFile') AS (file:chararray, first);
X = FOREACH (GROUP X BY file) GENERATE group, COUNT(X);
DUMP X;
--| (story,3)
--| (teams,4)
