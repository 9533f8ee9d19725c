SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.cs_article (
    id bigint NOT NULL,
    title character varying(1000) NOT NULL,
    content text NOT NULL,
    source_url text,
    title_hash character(32),
    content_hash character(32),
    status character varying(16) DEFAULT 'published'::character varying NOT NULL,
    category character varying(200),
    author character varying(200),
    published_at timestamp without time zone,
    created_at timestamp without time zone DEFAULT timezone('UTC'::text, now()),
    updated_at timestamp without time zone DEFAULT timezone('UTC'::text, now())
);
CREATE SEQUENCE public.cs_article_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.cs_article_id_seq OWNED BY public.cs_article.id;
CREATE TABLE public.freshcrawl_backup_20261225164132 (
    id bigint,
    title character varying(1000),
    content text,
    source_url text,
    title_hash character(32),
    content_hash character(32),
    status character varying(16),
    category character varying(200),
    author character varying(200),
    published_at timestamp without time zone,
    created_at timestamp without time zone,
    updated_at timestamp without time zone
);
CREATE TABLE public.freshcrawl_cs_article_aliases (
    url_key bigint NOT NULL,
    record_id bigint NOT NULL
);
CREATE TABLE public.freshcrawl_cs_article_anchors (
    run bigint NOT NULL,
    record_id bigint NOT NULL
);
CREATE TABLE public.freshcrawl_cs_article_backups (
    name character varying(64) NOT NULL,
    made_at bigint NOT NULL,
    finished smallint NOT NULL
);
CREATE TABLE public.freshcrawl_cs_article_facts (
    name character varying(32) NOT NULL,
    amount bigint NOT NULL
);
CREATE TABLE public.freshcrawl_cs_article_kept (
    record_id bigint NOT NULL,
    article text NOT NULL
);
CREATE TABLE public.freshcrawl_cs_article_records (
    id bigint NOT NULL,
    standing character varying(16),
    row_state character varying(16),
    verdict character varying(16),
    layer character varying(16),
    tie character varying(16),
    tie_layer character varying(16),
    row_id bigint,
    former_row_id bigint,
    match_id bigint,
    tie_id bigint,
    decided_at bigint,
    url_key bigint,
    stock_key bigint,
    title_key bigint,
    body_key bigint,
    version bigint,
    written bigint,
    indexed_as bigint,
    gone smallint,
    reviewed smallint,
    similarity double precision,
    backup text,
    source text,
    title text,
    url text,
    site text,
    reason text,
    simhash bytea,
    paragraphs bytea
);
ALTER TABLE ONLY public.cs_article ALTER COLUMN id SET DEFAULT nextval('public.cs_article_id_seq'::regclass);
INSERT INTO public.cs_article VALUES (2, 'Tide mill grinds flour for the first time in a century', '<p>The wheel of the tide mill turned under its own power on Thursday and ground a sack of wheat, the first since the building was turned into a boat store.</p>
<p>The mill fills its pond on the rising tide and releases the water through a sluice on the ebb, which gives about five working hours twice a day.</p>
<p>Restoring the oak gearing took apprentices from the technical college two years. They cut each cog by hand from hornbeam, following the wear marks on the broken ones.</p>
<p>Flour will be sold at the Saturday market. Milling times follow the moon and not the clock, so visitors are advised to look at a tide table before setting out.</p>', 'http://127.0.0.1:28411/news/tides.html', '4e7391172c94027a26adc54f57198d1f', '2f926333e608a262aed811b6abae941f', 'published', NULL, NULL, NULL, '2026-12-25 16:41:21', '2026-12-25 16:41:21');
INSERT INTO public.cs_article VALUES (3, '城南图书馆下月起延长夜间开放时间', '<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>
<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>
<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>
<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>
<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>', 'http://127.0.0.1:28411/news/library.html', '622dd92346f3ffcb339b88f0d1d9d5b8', 'f75def97f0081467317e2812ab928e23', 'published', NULL, NULL, NULL, '2026-12-25 16:41:21', '2026-12-25 16:41:21');
INSERT INTO public.cs_article VALUES (1, 'Old railway yard becomes a community orchard', '<p>Volunteers planted two hundred apple, pear and plum trees in the disused goods yard behind the station at the weekend, despite steady rain on both days.</p>
<p>The soil was tested last year and the worst of it carted away. What remained was mixed with compost from the town''s kitchen waste collection and left to settle.</p>
<p>Most of the trees are old local varieties, grafted from cuttings that were gathered in back gardens and along the hedges of the coast road.</p>
<p>Anyone may pick the fruit, the organisers said, though the first real harvest is four summers away. Pruning lessons begin in February and tools will be lent.</p>
<p>Correction: lessons begin in March.</p>', 'http://127.0.0.1:28411/news/orchard.html', '9888ff634bc8d537c76eb279a5811dd5', '0db171bd001c1356ffe538bbb0708546', 'published', NULL, NULL, NULL, '2026-12-25 16:41:21', '2026-12-25 16:41:26');
INSERT INTO public.freshcrawl_backup_20261225164132 VALUES (4, '城南图书馆下月起延长夜间开放时间', '<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>
<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>
<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>
<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>
<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>', 'https://mirror.example/library', NULL, NULL, 'published', NULL, NULL, NULL, '2026-12-25 16:41:29.345561', '2026-12-25 16:41:29.345561');
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (217602872914789280, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (236354231214346419, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (598759983940021216, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (781374887133282422, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1093418341456337892, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1501217322392650547, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1627723762041398366, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1862395122853208789, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1995217229502962772, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2304989043684468053, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2755692100766905757, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (3069390549578415582, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (3273782493664308160, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (4001526244661915926, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (4023478020428519438, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (4134223429912310027, 1);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (137379754328792367, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (149423198677379273, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (505674768611963570, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (508750494132549459, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (581455530568558515, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (782870969031397363, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1032895613762341828, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1330484065209932694, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1855028031243983572, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2036661856936866993, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2088638763020037801, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2381182178638408091, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2404029592652851510, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2441164218557368374, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2490950476269520723, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2565877870647469330, 2);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (47102837322153198, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (168478461782370173, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (372431637672706117, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (427058996592591149, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (445655368603119956, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (452104326274053632, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (664791123299839049, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (886915657417082378, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (952356316333251723, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1015245535300624800, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1049188524683267802, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1053906461559401502, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1066118836388723892, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1139673740691125789, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1146904928912803355, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1209052331217203620, 3);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1323017637541177463, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1596624755702895211, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1783339600579613317, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1823874335888208731, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1827508272135486997, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (1844968647554678627, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2055475658089423147, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2174750066075045822, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2256551701791210235, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2318095281794309927, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2461428896981978120, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2614522438064335742, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2645591178357505067, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2668682836133433510, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2676396125285537237, 7);
INSERT INTO public.freshcrawl_cs_article_anchors VALUES (2719387665894946436, 7);
INSERT INTO public.freshcrawl_cs_article_backups VALUES ('freshcrawl_backup_20261225164132', 1798216892, 1);
INSERT INTO public.freshcrawl_cs_article_facts VALUES ('schema', 1);
INSERT INTO public.freshcrawl_cs_article_facts VALUES ('fingerprints', 1);
INSERT INTO public.freshcrawl_cs_article_facts VALUES ('id', 8624468392821112556);
INSERT INTO public.freshcrawl_cs_article_facts VALUES ('inherited', 0);
INSERT INTO public.freshcrawl_cs_article_facts VALUES ('highest', 4);
INSERT INTO public.freshcrawl_cs_article_facts VALUES ('revision', 9);
INSERT INTO public.freshcrawl_cs_article_kept VALUES (4, '{"article": {"title": "Weekend read: the tide mill", "content": "<p>The wheel of the tide mill turned under its own power on Thursday and ground a sack of wheat, the first since the building was turned into a boat store.</p>\n<p>The mill fills its pond on the rising tide and releases the water through a sluice on the ebb, which gives about five working hours twice a day.</p>\n<p>Restoring the oak gearing took apprentices from the technical college two years. They cut each cog by hand from hornbeam, following the wear marks on the broken ones.</p>", "url": "http://127.0.0.1:28411/news/mill.html", "published_at": null, "author": null, "category": null, "source": "daily", "aliases": [], "draft": false, "credit": null}, "options": {"url": true, "title": true, "content": true, "near": true, "strict_title": false, "on_duplicate": "skip", "deferred": false, "similarity": 0.5, "containment": 0.8, "changed_numbers": 0.15}, "version": 3054202008171057229}');
INSERT INTO public.freshcrawl_cs_article_kept VALUES (5, '{"article": {"title": "【重磅】晚上十点也能去图书馆了！", "content": "<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>\n<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>\n<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>\n<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>\n<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>", "url": "http://127.0.0.1:28411/news/copy.html", "published_at": null, "author": null, "category": null, "source": "daily", "aliases": [], "draft": false, "credit": null}, "options": {"url": true, "title": true, "content": true, "near": true, "strict_title": false, "on_duplicate": "skip", "deferred": false, "similarity": 0.5, "containment": 0.8, "changed_numbers": 0.15}, "version": -5732143724587520714}');
INSERT INTO public.freshcrawl_cs_article_records VALUES (2, 'stored', 'published', 'new', NULL, 'none', NULL, 2, NULL, NULL, NULL, 1798216881, -7327236776690777217, -6353737891985770290, 8699034558468879558, 5271957189682210361, 4944384352531459901, -4202572137324343473, -4202572137324343473, 0, 0, NULL, NULL, 'daily', 'Tide mill grinds flour for the first time in a century', 'http://127.0.0.1:28411/news/tides.html', '127.0.0.1:28411', 'no stored article matches it', '\x3720e833c56a1ac404f4599d897b166e477df3b4845cb91e67b43663a340dca6', '\xe507a672b9052ca0e4522fd9f0a0b9e3');
INSERT INTO public.freshcrawl_cs_article_records VALUES (3, 'stored', 'published', 'new', NULL, 'none', NULL, 3, NULL, NULL, NULL, 1798216881, -3689326181826238518, -6353737891985770290, -3897260654365015165, -4555943168934656431, -3003013749698381579, 4018305597767117801, 4018305597767117801, 0, 0, NULL, NULL, 'daily', '城南图书馆下月起延长夜间开放时间', 'http://127.0.0.1:28411/news/library.html', '127.0.0.1:28411', 'no stored article matches it', '\x5681fb506afa5b8860294c9e9b9a59122d32197b5a835411f4901f0248c30096', '\xfd67ff0a1e31fa13683641270c2da047fa89837b');
INSERT INTO public.freshcrawl_cs_article_records VALUES (4, 'outside', NULL, 'review', 'near', 'unknown', NULL, NULL, NULL, 2, NULL, 1798216885, -7489515591376449297, NULL, NULL, NULL, 3054202008171057229, NULL, NULL, 0, 0, 0.735, NULL, 'daily', 'Weekend read: the tide mill', 'http://127.0.0.1:28411/news/mill.html', '127.0.0.1:28411', 'held for review; it matches article 2 (http://127.0.0.1:28411/news/tides.html): 74% of the wording is the same, but both are from one site', NULL, NULL);
INSERT INTO public.freshcrawl_cs_article_records VALUES (5, 'outside', NULL, 'duplicate', 'hash', 'unknown', NULL, NULL, NULL, 3, NULL, 1798216885, 6468367601767496034, NULL, NULL, NULL, -5732143724587520714, NULL, NULL, 0, 0, 1, NULL, 'daily', '【重磅】晚上十点也能去图书馆了！', 'http://127.0.0.1:28411/news/copy.html', '127.0.0.1:28411', 'already exists, skipped; it matches article 3 (http://127.0.0.1:28411/news/library.html): the text is the same', NULL, NULL);
INSERT INTO public.freshcrawl_cs_article_records VALUES (1, 'stored', 'published', 'updated', 'url', 'none', NULL, 1, NULL, 1, NULL, 1798216886, 7039479927561379341, -6353737891985770290, 4669617007610854994, 6228672153806445348, 6335269706771357850, 168933158383129784, 168933158383129784, 0, 0, NULL, NULL, 'daily', 'Old railway yard becomes a community orchard', 'http://127.0.0.1:28411/news/orchard.html', '127.0.0.1:28411', 'the article has changed at its source', '\xb7965a78c38d267def5122b694516a92266c91eac00869e1c2b6a2356a73a9e1', '\xdbb29000b621920336b20e422dd201c4501587fd');
INSERT INTO public.freshcrawl_cs_article_records VALUES (7, 'removed', 'published', 'duplicate', 'hash', 'sure', 'hash', NULL, 4, 3, 3, 1798216892, -1404341531518122257, NULL, -3897260654365015165, -4555943168934656431, -3003013749698381579, 4018305597767117801, 4018305597767117801, 0, 0, NULL, 'freshcrawl_backup_20261225164132', NULL, '城南图书馆下月起延长夜间开放时间', 'https://mirror.example/library', 'mirror.example', 'already exists, skipped; cleanup removed it as a duplicate of article 3 (http://127.0.0.1:28411/news/library.html)', '\x5681fb506afa5b8860294c9e9b9a59122d32197b5a835411f4901f0248c30096', '\xfd67ff0a1e31fa13683641270c2da047fa89837b');
SELECT pg_catalog.setval('public.cs_article_id_seq', 4, true);
ALTER TABLE ONLY public.cs_article
    ADD CONSTRAINT cs_article_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.freshcrawl_cs_article_aliases
    ADD CONSTRAINT freshcrawl_cs_article_aliases_pkey PRIMARY KEY (url_key);
ALTER TABLE ONLY public.freshcrawl_cs_article_anchors
    ADD CONSTRAINT freshcrawl_cs_article_anchors_pkey PRIMARY KEY (run);
ALTER TABLE ONLY public.freshcrawl_cs_article_backups
    ADD CONSTRAINT freshcrawl_cs_article_backups_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.freshcrawl_cs_article_facts
    ADD CONSTRAINT freshcrawl_cs_article_facts_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.freshcrawl_cs_article_kept
    ADD CONSTRAINT freshcrawl_cs_article_kept_pkey PRIMARY KEY (record_id);
ALTER TABLE ONLY public.freshcrawl_cs_article_records
    ADD CONSTRAINT freshcrawl_cs_article_records_pkey PRIMARY KEY (id);
CREATE INDEX freshcrawl_backup_20261225164132_id ON public.freshcrawl_backup_20261225164132 USING btree (id);
CREATE INDEX freshcrawl_cs_article_by_body_key ON public.freshcrawl_cs_article_records USING btree (body_key, id) WHERE (body_key IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_match_id ON public.freshcrawl_cs_article_records USING btree (match_id, id) WHERE (match_id IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_row_id ON public.freshcrawl_cs_article_records USING btree (row_id, id) WHERE (row_id IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_stock_key ON public.freshcrawl_cs_article_records USING btree (stock_key, id) WHERE (stock_key IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_tie_id ON public.freshcrawl_cs_article_records USING btree (tie_id, id) WHERE (tie_id IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_title_key ON public.freshcrawl_cs_article_records USING btree (title_key, id) WHERE (title_key IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_url_key ON public.freshcrawl_cs_article_records USING btree (url_key, id) WHERE (url_key IS NOT NULL);
CREATE INDEX freshcrawl_cs_article_by_verdict ON public.freshcrawl_cs_article_records USING btree (verdict, id);
CREATE INDEX ix_cs_article_content_hash ON public.cs_article USING btree (content_hash);
CREATE INDEX ix_cs_article_title_hash ON public.cs_article USING btree (title_hash);
