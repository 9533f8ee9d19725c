BEGIN TRANSACTION;
CREATE TABLE cs_article (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	title VARCHAR(1000) NOT NULL, 
	content TEXT NOT NULL, 
	source_url TEXT, 
	title_hash CHAR(32), 
	content_hash CHAR(32), 
	status VARCHAR(16) DEFAULT 'published' NOT NULL, 
	category VARCHAR(200), 
	author VARCHAR(200), 
	published_at DATETIME, 
	created_at DATETIME DEFAULT CURRENT_TIMESTAMP, 
	updated_at DATETIME DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO "cs_article" VALUES(1,'百年石拱桥修缮完工，恢复步行通行','<p>封闭施工十个月的河口石拱桥昨天恢复通行。清晨不少居民特意绕路过来，在桥上走一个来回。</p>
<p>这次修缮坚持能用旧料就不换新料。工匠把拆下的每一块桥石编号、清洗，再按原位砌回，只有风化严重的栏板用同一处山场的石料补配。</p>
<p>施工中，人们在桥墩里发现了一块刻着捐资店铺字号的石碑，目前已经移交博物馆，桥头将摆放一件复制品。</p>
<p>为了减轻桥身负担，今后石桥只供行人和自行车通过，机动车需要改走下游的新桥。</p>','http://127.0.0.1:38047/news/bridge.html','37ebf7c3063f37b9c36397fd044d5ddf','79eccb5971fb4d67ed64bc7289326b97','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:27','2026-12-25 09:46:27');
INSERT INTO "cs_article" VALUES(2,'Night ferry returns to the north pier in spring','<p>The night ferry across the estuary will run again from the first week of April, the harbour board said on Monday, three years after storm damage closed the north pier.</p>
<p>Boats will leave every forty minutes until one in the morning. A single crossing will cost the same as a bus ticket, and bicycles will travel free on the lower deck.</p>
<p>Divers replaced sixty timber piles under the pier during the winter. The board said that the new ones are driven deeper and should outlast the deck above them by decades.</p>
<p>Shift workers at the cannery had petitioned for the service, since the last bus over the bridge leaves an hour before the evening shift ends and taxis are scarce.</p>
<p>The timetable will be reviewed in the autumn, when the board has counted how many passengers use the two latest crossings on weekdays.</p>','http://127.0.0.1:38047/news/ferry.html','ba75f65e4ea1233da9b72bd4c0b1c4ed','b13a0b9b66e80f9627e5514df52e577e','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:27','2026-12-25 09:46:27');
INSERT INTO "cs_article" VALUES(3,'Tide mill grinds flour for the first time in a century','<p>The wheel of the tide mill turned under its own power on Thursday and ground a sack of wheat, the first since the building was turned into a boat store.</p>
<p>The mill fills its pond on the rising tide and releases the water through a sluice on the ebb, which gives about five working hours twice a day.</p>
<p>Restoring the oak gearing took apprentices from the technical college two years. They cut each cog by hand from hornbeam, following the wear marks on the broken ones.</p>
<p>Flour will be sold at the Saturday market. Milling times follow the moon and not the clock, so visitors are advised to look at a tide table before setting out.</p>','http://127.0.0.1:38047/news/tides.html','4e7391172c94027a26adc54f57198d1f','2f926333e608a262aed811b6abae941f','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:27','2026-12-25 09:46:27');
INSERT INTO "cs_article" VALUES(4,'城南图书馆下月起延长夜间开放时间','<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>
<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>
<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>
<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>
<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>','http://127.0.0.1:38047/news/library.html','622dd92346f3ffcb339b88f0d1d9d5b8','f75def97f0081467317e2812ab928e23','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:27','2026-12-25 09:46:27');
INSERT INTO "cs_article" VALUES(5,'Old railway yard becomes a community orchard','<p>Volunteers planted two hundred apple, pear and plum trees in the disused goods yard behind the station at the weekend, despite steady rain on both days.</p>
<p>The soil was tested last year and the worst of it carted away. What remained was mixed with compost from the town''s kitchen waste collection and left to settle.</p>
<p>Most of the trees are old local varieties, grafted from cuttings that were gathered in back gardens and along the hedges of the coast road.</p>
<p>Anyone may pick the fruit, the organisers said, though the first real harvest is four summers away. Pruning lessons begin in February and tools will be lent.</p>
<p>Correction: pruning lessons begin in March, not in February.</p>','http://127.0.0.1:38047/news/orchard.html','9888ff634bc8d537c76eb279a5811dd5','0db171bd001c1356ffe538bbb0708546','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:27','2026-12-25 09:46:34');
INSERT INTO "cs_article" VALUES(6,'Seal count on the outer sandbank is the highest on record','<p>Wardens counted more than four hundred grey seals on the outer sandbank this month, the most since the yearly survey began.</p>
<p>The count was made from photographs taken by a drone flown high enough not to disturb the animals, and then checked by two teams working apart.</p>
<p>Cleaner water and a ban on anchoring near the bank are the likely causes, the wardens said, although mild winters have also helped the pups.</p>
<p>Kayakers are asked to keep well away until the end of January, because a frightened colony rushes for the water and can crush its young.</p>','http://127.0.0.1:37911/a/101.html','1c9792056944772e1d828643d2c91d38','346500981194724c93e4a45c0b598442','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:33','2026-12-25 09:46:33');
INSERT INTO "cs_article" VALUES(7,'渔港早市搬进新棚，雨天也能照常开张','<p>渔港早市本周搬进了码头东侧的新棚。摊主们不必再看天出摊，买鱼的顾客也不用踩着积水挑货了。</p>
<p>新棚的地面留有坡度和排水沟，每个摊位都接通了海水循环管道，活鱼活虾可以从凌晨一直养到收市。</p>
<p>屋顶铺设的光伏板足够带动制冰机，碎冰免费供应。市场入口还放了两台公平秤，顾客可以自己复秤。</p>
<p>原来的露天场地将改建成滨水步道，预计明年夏天向市民开放。</p>','http://127.0.0.1:37911/a/102.html','3a25659b9cb6fcb4442ee97bedad09d2','788b640bb4e0b209e06231cec4d5182e','published',NULL,NULL,'2026-03-02 01:00:00','2026-12-25 09:46:33','2026-12-25 09:46:33');
CREATE TABLE freshcrawl_cs_article_aliases (
	url_key INTEGER NOT NULL, 
	record_id BIGINT NOT NULL, 
	PRIMARY KEY (url_key)
);
INSERT INTO "freshcrawl_cs_article_aliases" VALUES(-5504689851312493383,1);
CREATE TABLE freshcrawl_cs_article_anchors (
	run INTEGER NOT NULL, 
	record_id BIGINT NOT NULL, 
	PRIMARY KEY (run)
);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(12434306693754203,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(42908472737332312,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(46511907259060354,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(47102837322153198,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(65511407868777204,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(99783500881498869,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(113294979581437232,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(124548551516944800,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(137379754328792367,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(149423198677379273,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(165286806655205225,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(168478461782370173,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(188513517586865928,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(207786459121875777,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(217602872914789280,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(221009193652082059,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(235432212378059850,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(236354231214346419,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(282395140191726717,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(355679337121654247,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(372431637672706117,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(382172208390009649,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(382348848638003071,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(397555201037114845,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(409807135505255447,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(427058996592591149,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(437762580489220861,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(439361767279207853,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(445655368603119956,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(452104326274053632,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(453424270809702001,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(505674768611963570,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(508750494132549459,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(532635605013354641,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(571595922982588799,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(581455530568558515,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(598759983940021216,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(609050892977988772,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(664791123299839049,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(700126177863304183,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(704034759793348027,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(781374887133282422,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(782870969031397363,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(841096727319557402,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(858605433650839503,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(877267767681583110,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(881124707854244120,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(882348529367975196,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(886915657417082378,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(952356316333251723,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(954989249785082257,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1015245535300624800,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1015964948810091765,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1019542480647156421,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1032895613762341828,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1049188524683267802,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1053906461559401502,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1066118836388723892,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1093418341456337892,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1097130451799307188,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1121981493203852155,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1139673740691125789,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1144667996323912809,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1146904928912803355,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1152662456086763061,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1192201027028166002,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1203603859010325786,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1209052331217203620,4);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1229597528340082485,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1259721102058871644,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1264510792515930417,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1315256063915102234,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1330484065209932694,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1381655984169282278,9);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1405856867805997167,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1475484358467036713,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1501217322392650547,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1541682383303573019,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1581838542506976415,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1627723762041398366,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1649926275303966800,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1661896117641811352,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1741781277282999836,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1746799406079442813,2);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1789980226825388998,1);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1855028031243983572,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1857921733402728535,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1862395122853208789,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1873113610504973543,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1977753418334668226,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(1995217229502962772,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2036661856936866993,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2088638763020037801,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2147249485228471117,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2193560968094361227,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2270651991834516483,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2304989043684468053,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2367712173276440343,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2381182178638408091,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2381417314144574981,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2404029592652851510,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2441164218557368374,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2449311649807154435,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2490950476269520723,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2565877870647469330,3);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2583419241964228197,7);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(2755692100766905757,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(3069390549578415582,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(3273782493664308160,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(4001526244661915926,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(4023478020428519438,5);
INSERT INTO "freshcrawl_cs_article_anchors" VALUES(4134223429912310027,5);
CREATE TABLE freshcrawl_cs_article_backups (
	name VARCHAR(64) NOT NULL, 
	made_at BIGINT NOT NULL, 
	finished SMALLINT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE freshcrawl_cs_article_facts (
	name VARCHAR(32) NOT NULL, 
	amount BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "freshcrawl_cs_article_facts" VALUES('schema',1);
INSERT INTO "freshcrawl_cs_article_facts" VALUES('fingerprints',1);
INSERT INTO "freshcrawl_cs_article_facts" VALUES('id',8277936363217713328);
INSERT INTO "freshcrawl_cs_article_facts" VALUES('revision',11);
INSERT INTO "freshcrawl_cs_article_facts" VALUES('inherited',0);
CREATE TABLE freshcrawl_cs_article_kept (
	record_id INTEGER NOT NULL, 
	article TEXT NOT NULL, 
	PRIMARY KEY (record_id)
);
INSERT INTO "freshcrawl_cs_article_kept" VALUES(6,'{"article": {"title": "【重磅】晚上十点也能去图书馆了！", "content": "<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>\n<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>\n<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>\n<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>\n<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>", "url": "http://127.0.0.1:37911/a/103.html", "published_at": "2026-03-02T09:00:00+08:00", "author": null, "category": null, "source": "digest", "aliases": [], "draft": false, "credit": null}, "options": {"url": true, "title": true, "content": true, "near": true, "strict_title": false, "on_duplicate": "skip", "deferred": false, "similarity": 0.5, "containment": 0.8, "changed_numbers": 0.15}, "version": -5732143724587520714}');
INSERT INTO "freshcrawl_cs_article_kept" VALUES(8,'{"article": {"title": "Weekend read: the tide mill", "content": "<p>The wheel of the tide mill turned under its own power on Thursday and ground a sack of wheat, the first since the building was turned into a boat store.</p>\n<p>The mill fills its pond on the rising tide and releases the water through a sluice on the ebb, which gives about five working hours twice a day.</p>\n<p>Restoring the oak gearing took apprentices from the technical college two years. They cut each cog by hand from hornbeam, following the wear marks on the broken ones.</p>", "url": "http://127.0.0.1:38047/news/mill.html", "published_at": "2026-03-02T09:00:00+08:00", "author": null, "category": null, "source": "daily", "aliases": [], "draft": false, "credit": null}, "options": {"url": true, "title": true, "content": true, "near": true, "strict_title": false, "on_duplicate": "skip", "deferred": false, "similarity": 0.5, "containment": 0.8, "changed_numbers": 0.15}, "version": 3054202008171057229}');
INSERT INTO "freshcrawl_cs_article_kept" VALUES(10,'{"article": {"title": "Late boats are coming back", "content": "<p>Here is some good news for night owls along the coast.</p>\n<p>The night ferry across the estuary is to sail once more from the first week of April, the harbour board said on Monday, three years after storm damage closed the north pier.</p>\n<p>Ferries will depart every forty minutes until one in the morning. A single crossing will cost the same as a bus ticket, and bicycles will travel free on the lower deck.</p>\n<p>Divers renewed sixty timber piles under the pier during the winter. The board said that the new ones are driven deeper and should outlast the deck above them by decades.</p>\n<p>Shift workers at the cannery had asked for the service, since the last bus over the bridge leaves an hour before the evening shift ends and taxis are scarce.</p>\n<p>The timetable will be looked at again in the autumn, when the board has counted how many passengers use the two latest crossings on weekdays.</p>", "url": "http://127.0.0.1:37911/a/104.html", "published_at": "2026-03-02T09:00:00+08:00", "author": null, "category": null, "source": "digest", "aliases": [], "draft": false, "credit": null}, "options": {"url": true, "title": true, "content": true, "near": true, "strict_title": false, "on_duplicate": "skip", "deferred": false, "similarity": 0.5, "containment": 0.8, "changed_numbers": 0.15}, "version": 3034000032786712983}');
CREATE TABLE freshcrawl_cs_article_records (
	id INTEGER NOT NULL, 
	standing VARCHAR(16), 
	row_state VARCHAR(16), 
	verdict VARCHAR(16), 
	layer VARCHAR(16), 
	tie VARCHAR(16), 
	tie_layer VARCHAR(16), 
	row_id BIGINT, 
	former_row_id BIGINT, 
	match_id BIGINT, 
	tie_id BIGINT, 
	decided_at BIGINT, 
	url_key BIGINT, 
	stock_key BIGINT, 
	title_key BIGINT, 
	body_key BIGINT, 
	version BIGINT, 
	written BIGINT, 
	indexed_as BIGINT, 
	gone SMALLINT, 
	reviewed SMALLINT, 
	similarity DOUBLE, 
	backup TEXT, 
	source TEXT, 
	title TEXT, 
	url TEXT, 
	site TEXT, 
	reason TEXT, 
	simhash BLOB, 
	paragraphs BLOB, 
	PRIMARY KEY (id)
);
INSERT INTO "freshcrawl_cs_article_records" VALUES(1,'stored','published','new',NULL,'none',NULL,1,NULL,NULL,NULL,1798191987,3982397424868342411,-6640814448126618340,4397838736596706795,1943347747720217757,8314447318420620829,-1408023446552537102,-1408023446552537102,0,0,NULL,NULL,'daily','百年石拱桥修缮完工，恢复步行通行','http://127.0.0.1:38047/news/bridge.html','127.0.0.1:38047','no stored article matches it',X'7D56AC1397147D5ADE3CA54FCBAB8F42AAEEB65BF32370D07A08869BA3D95BC8',X'1442F5295900455E420AA2ACAC6325F1');
INSERT INTO "freshcrawl_cs_article_records" VALUES(2,'stored','published','new',NULL,'none',NULL,2,NULL,NULL,NULL,1798191987,-6166575136044290328,-6640814448126618340,-1593336770282065141,-6720735370905760192,4148482397693575243,1710624424798055906,1710624424798055906,0,0,NULL,NULL,'daily','Night ferry returns to the north pier in spring','http://127.0.0.1:38047/news/ferry.html','127.0.0.1:38047','no stored article matches it',X'69C4E8984ABDA95364BAA69E65CE40853749DF168CFEFCE203037F200962DB2B',X'BDC28E37FA84654B086D724CF07222A0462356CB');
INSERT INTO "freshcrawl_cs_article_records" VALUES(3,'stored','published','new',NULL,'none',NULL,3,NULL,NULL,NULL,1798191987,2676723476918403982,-6640814448126618340,8699034558468879558,5271957189682210361,4944384352531459901,-4202572137324343473,-4202572137324343473,0,0,NULL,NULL,'daily','Tide mill grinds flour for the first time in a century','http://127.0.0.1:38047/news/tides.html','127.0.0.1:38047','no stored article matches it',X'3720E833C56A1AC404F4599D897B166E477DF3B4845CB91E67B43663A340DCA6',X'E507A672B9052CA0E4522FD9F0A0B9E3');
INSERT INTO "freshcrawl_cs_article_records" VALUES(4,'stored','published','new',NULL,'none',NULL,4,NULL,NULL,NULL,1798191987,2092611096249346404,-6640814448126618340,-3897260654365015165,-4555943168934656431,-3003013749698381579,4018305597767117801,4018305597767117801,0,0,NULL,NULL,'daily','城南图书馆下月起延长夜间开放时间','http://127.0.0.1:38047/news/library.html','127.0.0.1:38047','no stored article matches it',X'5681FB506AFA5B8860294C9E9B9A59122D32197B5A835411F4901F0248C30096',X'FD67FF0A1E31FA13683641270C2DA047FA89837B');
INSERT INTO "freshcrawl_cs_article_records" VALUES(5,'stored','published','updated','url','unknown',NULL,5,NULL,5,NULL,1798191994,6185801754050426432,-6640814448126618340,4669617007610854994,-5710953803137721676,-8481992308235848802,-5580447256476318336,-5580447256476318336,0,0,NULL,NULL,'daily','Old railway yard becomes a community orchard','http://127.0.0.1:38047/news/orchard.html','127.0.0.1:38047','the article has changed at its source',X'A7965A78C3CD2E7D6E5122B6B4516A92266C81EAC40869E1D2B6BE356AD3A1C1',X'DBB29000B62192032DD201C4DC2FEAC6501587FD');
INSERT INTO "freshcrawl_cs_article_records" VALUES(6,'outside',NULL,'duplicate','hash','unknown',NULL,NULL,NULL,4,NULL,1798191993,2456888189680434491,NULL,NULL,NULL,-5732143724587520714,NULL,NULL,0,0,1.0,NULL,'digest','【重磅】晚上十点也能去图书馆了！','http://127.0.0.1:37911/a/103.html','127.0.0.1:37911','already exists, skipped; it matches article 4 (http://127.0.0.1:38047/news/library.html): the text is the same',NULL,NULL);
INSERT INTO "freshcrawl_cs_article_records" VALUES(7,'stored','published','new',NULL,'none',NULL,6,NULL,NULL,NULL,1798191993,-883016784080340043,-3057992995862231960,1992006834015347188,111096994591779636,-6929554126824790262,-7844442769363448325,-7844442769363448325,0,0,NULL,NULL,'digest','Seal count on the outer sandbank is the highest on record','http://127.0.0.1:37911/a/101.html','127.0.0.1:37911','no stored article matches it',X'B91228443E05AF03FC48643CA3C97308D3863E75A85129922BB5B7A722186E4D',X'B122C215611D7DA84E4721B8DA4456CA');
INSERT INTO "freshcrawl_cs_article_records" VALUES(8,'outside',NULL,'review','near','unknown',NULL,NULL,NULL,3,NULL,1798191993,-7898873272781385622,NULL,NULL,NULL,3054202008171057229,NULL,NULL,0,0,0.735,NULL,'daily','Weekend read: the tide mill','http://127.0.0.1:38047/news/mill.html','127.0.0.1:38047','held for review; it matches article 3 (http://127.0.0.1:38047/news/tides.html): 74% of the wording is the same, but both are from one site',NULL,NULL);
INSERT INTO "freshcrawl_cs_article_records" VALUES(9,'stored','published','new',NULL,'none',NULL,7,NULL,NULL,NULL,1798191993,-3532106079473753551,-3057992995862231960,2779960794945714877,-7968828348072006414,-697073986295766940,-2685413674963794843,-2685413674963794843,0,0,NULL,NULL,'digest','渔港早市搬进新棚，雨天也能照常开张','http://127.0.0.1:37911/a/102.html','127.0.0.1:37911','no stored article matches it',X'55E737FFBD3F19DF965065E3F300150CBFE6FC354AC4EDF0AEBC4DE7DD9755EC',X'46DB61687847D9B455A952CC095E05F9');
INSERT INTO "freshcrawl_cs_article_records" VALUES(10,'outside',NULL,'duplicate','near','unknown',NULL,NULL,NULL,2,NULL,1798191993,7120568030196761419,NULL,NULL,NULL,3034000032786712983,NULL,NULL,0,0,0.744,NULL,'digest','Late boats are coming back','http://127.0.0.1:37911/a/104.html','127.0.0.1:37911','already exists, skipped; it matches article 2 (http://127.0.0.1:38047/news/ferry.html): 74% of the wording is the same',NULL,NULL);
CREATE INDEX ix_cs_article_title_hash ON cs_article (title_hash);
CREATE INDEX ix_cs_article_content_hash ON cs_article (content_hash);
CREATE INDEX freshcrawl_cs_article_by_body_key ON freshcrawl_cs_article_records (body_key, id) WHERE body_key IS NOT NULL;
CREATE INDEX freshcrawl_cs_article_by_stock_key ON freshcrawl_cs_article_records (stock_key, id) WHERE stock_key IS NOT NULL;
CREATE INDEX freshcrawl_cs_article_by_url_key ON freshcrawl_cs_article_records (url_key, id) WHERE url_key IS NOT NULL;
CREATE INDEX freshcrawl_cs_article_by_row_id ON freshcrawl_cs_article_records (row_id, id) WHERE row_id IS NOT NULL;
CREATE INDEX freshcrawl_cs_article_by_verdict ON freshcrawl_cs_article_records (verdict, id);
CREATE INDEX freshcrawl_cs_article_by_match_id ON freshcrawl_cs_article_records (match_id, id) WHERE match_id IS NOT NULL;
CREATE INDEX freshcrawl_cs_article_by_tie_id ON freshcrawl_cs_article_records (tie_id, id) WHERE tie_id IS NOT NULL;
CREATE INDEX freshcrawl_cs_article_by_title_key ON freshcrawl_cs_article_records (title_key, id) WHERE title_key IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('cs_article',7);
COMMIT;
PRAGMA user_version = 0;
