/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `cs_article` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `title` varchar(1000) NOT NULL,
  `content` longtext NOT NULL,
  `source_url` text DEFAULT NULL,
  `title_hash` char(32) DEFAULT NULL,
  `content_hash` char(32) DEFAULT NULL,
  `status` varchar(16) NOT NULL DEFAULT 'published',
  `category` varchar(200) DEFAULT NULL,
  `author` varchar(200) DEFAULT NULL,
  `published_at` datetime DEFAULT NULL,
  `created_at` datetime DEFAULT NULL,
  `updated_at` datetime DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `ix_cs_article_title_hash` (`title_hash`),
  KEY `ix_cs_article_content_hash` (`content_hash`)
) ENGINE=MyISAM AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `cs_article` VALUES
(1,'Old railway yard becomes a community orchard','<p>Volunteers planted two hundred apple, pear and plum trees in the disused goods yard behind the station at the weekend, despite steady rain on both days.</p>\n<p>The soil was tested last year and the worst of it carted away. What remained was mixed with compost from the town\'s kitchen waste collection and left to settle.</p>\n<p>Most of the trees are old local varieties, grafted from cuttings that were gathered in back gardens and along the hedges of the coast road.</p>\n<p>Anyone may pick the fruit, the organisers said, though the first real harvest is four summers away. Pruning lessons begin in February and tools will be lent.</p>\n<p>Correction: lessons begin in March.</p>','http://127.0.0.1:28411/news/orchard.html','9888ff634bc8d537c76eb279a5811dd5','0db171bd001c1356ffe538bbb0708546','published',NULL,NULL,NULL,'2026-12-25 16:40:36','2026-12-25 16:40:41'),
(2,'Tide mill grinds flour for the first time in a century','<p>The wheel of the tide mill turned under its own power on Thursday and ground a sack of wheat, the first since the building was turned into a boat store.</p>\n<p>The mill fills its pond on the rising tide and releases the water through a sluice on the ebb, which gives about five working hours twice a day.</p>\n<p>Restoring the oak gearing took apprentices from the technical college two years. They cut each cog by hand from hornbeam, following the wear marks on the broken ones.</p>\n<p>Flour will be sold at the Saturday market. Milling times follow the moon and not the clock, so visitors are advised to look at a tide table before setting out.</p>','http://127.0.0.1:28411/news/tides.html','4e7391172c94027a26adc54f57198d1f','2f926333e608a262aed811b6abae941f','published',NULL,NULL,NULL,'2026-12-25 16:40:36','2026-12-25 16:40:36'),
(3,'城南图书馆下月起延长夜间开放时间','<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>\n<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>\n<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>\n<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>\n<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>','http://127.0.0.1:28411/news/library.html','622dd92346f3ffcb339b88f0d1d9d5b8','f75def97f0081467317e2812ab928e23','published',NULL,NULL,NULL,'2026-12-25 16:40:36','2026-12-25 16:40:36'),
(5,'Seal count on the outer sandbank is the highest on record','<p>Wardens counted more than four hundred grey seals on the outer sandbank this month, the most since the yearly survey began.</p>\n<p>The count was made from photographs taken by a drone flown high enough not to disturb the animals, and then checked by two teams working apart.</p>\n<p>Cleaner water and a ban on anchoring near the bank are the likely causes, the wardens said, although mild winters have also helped the pups.</p>\n<p>Kayakers are asked to keep well away until the end of January, because a frightened colony rushes for the water and can crush its young.</p>','http://127.0.0.1:28411/seals.html','1c9792056944772e1d828643d2c91d38','346500981194724c93e4a45c0b598442','published',NULL,NULL,NULL,'2026-12-25 16:41:15','2026-12-25 16:41:15');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_backup_20261225164051` (
  `id` bigint(20) NOT NULL DEFAULT 0,
  `title` varchar(1000) NOT NULL,
  `content` longtext NOT NULL,
  `source_url` text DEFAULT NULL,
  `title_hash` char(32) DEFAULT NULL,
  `content_hash` char(32) DEFAULT NULL,
  `status` varchar(16) NOT NULL DEFAULT 'published',
  `category` varchar(200) DEFAULT NULL,
  `author` varchar(200) DEFAULT NULL,
  `published_at` datetime DEFAULT NULL,
  `created_at` datetime DEFAULT NULL,
  `updated_at` datetime DEFAULT NULL,
  KEY `freshcrawl_backup_20261225164051_id` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_backup_20261225164051` VALUES
(4,'城南图书馆下月起延长夜间开放时间','<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>\n<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>\n<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>\n<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>\n<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>','https://mirror.example/library',NULL,NULL,'published',NULL,NULL,NULL,NULL,NULL);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_cs_article_aliases` (
  `url_key` bigint(20) NOT NULL,
  `record_id` bigint(20) NOT NULL,
  PRIMARY KEY (`url_key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_cs_article_anchors` (
  `run` bigint(20) NOT NULL,
  `record_id` bigint(20) NOT NULL,
  PRIMARY KEY (`run`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_cs_article_anchors` VALUES
(47102837322153198,3),
(137379754328792367,2),
(149423198677379273,2),
(168478461782370173,3),
(217602872914789280,1),
(236354231214346419,1),
(372431637672706117,3),
(427058996592591149,3),
(445655368603119956,3),
(452104326274053632,3),
(505674768611963570,2),
(508750494132549459,2),
(581455530568558515,2),
(598759983940021216,1),
(664791123299839049,3),
(781374887133282422,1),
(782870969031397363,2),
(886915657417082378,3),
(952356316333251723,3),
(1015245535300624800,3),
(1032895613762341828,2),
(1049188524683267802,3),
(1053906461559401502,3),
(1066118836388723892,3),
(1093418341456337892,1),
(1139673740691125789,3),
(1146904928912803355,3),
(1209052331217203620,3),
(1323017637541177463,7),
(1330484065209932694,2),
(1501217322392650547,1),
(1596624755702895211,7),
(1627723762041398366,1),
(1783339600579613317,7),
(1823874335888208731,7),
(1827508272135486997,7),
(1844968647554678627,7),
(1855028031243983572,2),
(1862395122853208789,1),
(1995217229502962772,1),
(2036661856936866993,2),
(2055475658089423147,7),
(2088638763020037801,2),
(2174750066075045822,7),
(2256551701791210235,7),
(2304989043684468053,1),
(2318095281794309927,7),
(2381182178638408091,2),
(2404029592652851510,2),
(2441164218557368374,2),
(2461428896981978120,7),
(2490950476269520723,2),
(2565877870647469330,2),
(2614522438064335742,7),
(2645591178357505067,7),
(2668682836133433510,7),
(2676396125285537237,7),
(2719387665894946436,7),
(2755692100766905757,1),
(3069390549578415582,1),
(3273782493664308160,1),
(4001526244661915926,1),
(4023478020428519438,1),
(4134223429912310027,1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_cs_article_backups` (
  `name` varchar(64) NOT NULL,
  `made_at` bigint(20) NOT NULL,
  `finished` smallint(6) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_cs_article_backups` VALUES
('freshcrawl_backup_20261225164051',1798216851,1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_cs_article_facts` (
  `name` varchar(32) NOT NULL,
  `amount` bigint(20) NOT NULL,
  PRIMARY KEY (`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_cs_article_facts` VALUES
('fingerprints',1),
('highest',4),
('id',163136227047036786),
('inherited',0),
('revision',9),
('schema',1);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_cs_article_kept` (
  `record_id` bigint(20) NOT NULL,
  `article` longtext NOT NULL,
  PRIMARY KEY (`record_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_cs_article_kept` VALUES
(4,'{\"article\": {\"title\": \"Weekend read: the tide mill\", \"content\": \"<p>The wheel of the tide mill turned under its own power on Thursday and ground a sack of wheat, the first since the building was turned into a boat store.</p>\\n<p>The mill fills its pond on the rising tide and releases the water through a sluice on the ebb, which gives about five working hours twice a day.</p>\\n<p>Restoring the oak gearing took apprentices from the technical college two years. They cut each cog by hand from hornbeam, following the wear marks on the broken ones.</p>\", \"url\": \"http://127.0.0.1:28411/news/mill.html\", \"published_at\": null, \"author\": null, \"category\": null, \"source\": \"daily\", \"aliases\": [], \"draft\": false, \"credit\": null}, \"options\": {\"url\": true, \"title\": true, \"content\": true, \"near\": true, \"strict_title\": false, \"on_duplicate\": \"skip\", \"deferred\": false, \"similarity\": 0.5, \"containment\": 0.8, \"changed_numbers\": 0.15}, \"version\": 3054202008171057229}'),
(5,'{\"article\": {\"title\": \"【重磅】晚上十点也能去图书馆了！\", \"content\": \"<p>从下个月起，城南图书馆的阅览室将开放到晚上十点，比现在推迟两个小时，周末和节假日照常开放。</p>\\n<p>馆方介绍，去年的读者问卷显示，不少上班族下班赶到时已临近闭馆，备考的学生也希望有一处安静的地方自习。</p>\\n<p>为此，图书馆把二楼的旧报刊库改成了自习区，新增座位一百二十个，每张桌子都配有台灯和电源插座，读者可以提前一天预约。</p>\\n<p>夜间时段只开放东门，借书还书通过自助设备完成。门前的公交线路也将同步调整末班车时间，方便读者回家。</p>\\n<p>试行半年之后，馆方会根据到馆人数和读者意见，决定是否在其余几个分馆推广。</p>\", \"url\": \"http://127.0.0.1:28411/news/copy.html\", \"published_at\": null, \"author\": null, \"category\": null, \"source\": \"daily\", \"aliases\": [], \"draft\": false, \"credit\": null}, \"options\": {\"url\": true, \"title\": true, \"content\": true, \"near\": true, \"strict_title\": false, \"on_duplicate\": \"skip\", \"deferred\": false, \"similarity\": 0.5, \"containment\": 0.8, \"changed_numbers\": 0.15}, \"version\": -5732143724587520714}');
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_cs_article_records` (
  `id` bigint(20) NOT NULL,
  `standing` varchar(16) DEFAULT NULL,
  `row_state` varchar(16) DEFAULT NULL,
  `verdict` varchar(16) DEFAULT NULL,
  `layer` varchar(16) DEFAULT NULL,
  `tie` varchar(16) DEFAULT NULL,
  `tie_layer` varchar(16) DEFAULT NULL,
  `row_id` bigint(20) DEFAULT NULL,
  `former_row_id` bigint(20) DEFAULT NULL,
  `match_id` bigint(20) DEFAULT NULL,
  `tie_id` bigint(20) DEFAULT NULL,
  `decided_at` bigint(20) DEFAULT NULL,
  `url_key` bigint(20) DEFAULT NULL,
  `stock_key` bigint(20) DEFAULT NULL,
  `title_key` bigint(20) DEFAULT NULL,
  `body_key` bigint(20) DEFAULT NULL,
  `version` bigint(20) DEFAULT NULL,
  `written` bigint(20) DEFAULT NULL,
  `indexed_as` bigint(20) DEFAULT NULL,
  `gone` smallint(6) DEFAULT NULL,
  `reviewed` smallint(6) DEFAULT NULL,
  `similarity` double DEFAULT NULL,
  `backup` text DEFAULT NULL,
  `source` text DEFAULT NULL,
  `title` text DEFAULT NULL,
  `url` text DEFAULT NULL,
  `site` text DEFAULT NULL,
  `reason` text DEFAULT NULL,
  `simhash` blob DEFAULT NULL,
  `paragraphs` blob DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `freshcrawl_cs_article_by_body_key` (`body_key`,`id`),
  KEY `freshcrawl_cs_article_by_stock_key` (`stock_key`,`id`),
  KEY `freshcrawl_cs_article_by_match_id` (`match_id`,`id`),
  KEY `freshcrawl_cs_article_by_row_id` (`row_id`,`id`),
  KEY `freshcrawl_cs_article_by_url_key` (`url_key`,`id`),
  KEY `freshcrawl_cs_article_by_tie_id` (`tie_id`,`id`),
  KEY `freshcrawl_cs_article_by_title_key` (`title_key`,`id`),
  KEY `freshcrawl_cs_article_by_verdict` (`verdict`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_cs_article_records` VALUES
(1,'stored','published','updated','url','none',NULL,1,NULL,1,NULL,1798216841,7039479927561379341,-6353737891985770290,4669617007610854994,6228672153806445348,6335269706771357850,168933158383129784,168933158383129784,0,0,NULL,NULL,'daily','Old railway yard becomes a community orchard','http://127.0.0.1:28411/news/orchard.html','127.0.0.1:28411','the article has changed at its source',0xB7965A78C38D267DEF5122B694516A92266C91EAC00869E1C2B6A2356A73A9E1,0xDBB29000B621920336B20E422DD201C4501587FD),
(2,'stored','published','new',NULL,'none',NULL,2,NULL,NULL,NULL,1798216836,-7327236776690777217,-6353737891985770290,8699034558468879558,5271957189682210361,4944384352531459901,-4202572137324343473,-4202572137324343473,0,0,NULL,NULL,'daily','Tide mill grinds flour for the first time in a century','http://127.0.0.1:28411/news/tides.html','127.0.0.1:28411','no stored article matches it',0x3720E833C56A1AC404F4599D897B166E477DF3B4845CB91E67B43663A340DCA6,0xE507A672B9052CA0E4522FD9F0A0B9E3),
(3,'stored','published','new',NULL,'none',NULL,3,NULL,NULL,NULL,1798216836,-3689326181826238518,-6353737891985770290,-3897260654365015165,-4555943168934656431,-3003013749698381579,4018305597767117801,4018305597767117801,0,0,NULL,NULL,'daily','城南图书馆下月起延长夜间开放时间','http://127.0.0.1:28411/news/library.html','127.0.0.1:28411','no stored article matches it',0x5681FB506AFA5B8860294C9E9B9A59122D32197B5A835411F4901F0248C30096,0xFD67FF0A1E31FA13683641270C2DA047FA89837B),
(4,'outside',NULL,'review','near','unknown',NULL,NULL,NULL,2,NULL,1798216841,-7489515591376449297,NULL,NULL,NULL,3054202008171057229,NULL,NULL,0,0,0.735,NULL,'daily','Weekend read: the tide mill','http://127.0.0.1:28411/news/mill.html','127.0.0.1:28411','held for review; it matches article 2 (http://127.0.0.1:28411/news/tides.html): 74% of the wording is the same, but both are from one site',NULL,NULL),
(5,'outside',NULL,'duplicate','hash','unknown',NULL,NULL,NULL,3,NULL,1798216841,6468367601767496034,NULL,NULL,NULL,-5732143724587520714,NULL,NULL,0,0,1,NULL,'daily','【重磅】晚上十点也能去图书馆了！','http://127.0.0.1:28411/news/copy.html','127.0.0.1:28411','already exists, skipped; it matches article 3 (http://127.0.0.1:28411/news/library.html): the text is the same',NULL,NULL),
(7,'removed','published','duplicate','hash','sure','hash',NULL,4,3,3,1798216852,-1404341531518122257,NULL,-3897260654365015165,-4555943168934656431,-3003013749698381579,4018305597767117801,4018305597767117801,0,0,NULL,'freshcrawl_backup_20261225164051',NULL,'城南图书馆下月起延长夜间开放时间','https://mirror.example/library','mirror.example','already exists, skipped; cleanup removed it as a duplicate of article 3 (http://127.0.0.1:28411/news/library.html)',0x5681FB506AFA5B8860294C9E9B9A59122D32197B5A835411F4901F0248C30096,0xFD67FF0A1E31FA13683641270C2DA047FA89837B);
/*!40101 SET @saved_cs_client     = @@character_set_client */;
/*!40101 SET character_set_client = utf8mb4 */;
CREATE TABLE `freshcrawl_journal` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `cms` varchar(64) NOT NULL,
  `version` int(11) NOT NULL,
  `entry` longtext NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
/*!40101 SET character_set_client = @saved_cs_client */;
INSERT INTO `freshcrawl_journal` VALUES
(3,'cs_article',1,'{\"kind\": \"new\", \"part\": [\"cs_article\", \"id\", {}], \"above\": 3, \"values\": {\"created_at\": \"2026-12-25 16:41:15\", \"title\": \"Seal count on the outer sandbank is the highest on record\", \"content\": \"<p>Wardens counted more than four hundred grey seals on the outer sandbank this month, the most since the yearly survey began.</p>\\n<p>The count was made from photographs taken by a drone flown high enough not to disturb the animals, and then checked by two teams working apart.</p>\\n<p>Cleaner water and a ban on anchoring near the bank are the likely causes, the wardens said, although mild winters have also helped the pups.</p>\\n<p>Kayakers are asked to keep well away until the end of January, because a frightened colony rushes for the water and can crush its young.</p>\", \"source_url\": \"http://127.0.0.1:28411/seals.html\", \"title_hash\": \"1c9792056944772e1d828643d2c91d38\", \"content_hash\": \"346500981194724c93e4a45c0b598442\", \"updated_at\": \"2026-12-25 16:41:15\", \"status\": \"published\"}, \"text\": [\"Seal count on the outer sandbank is the highest on record\", \"<p>Wardens counted more than four hundred grey seals on the outer sandbank this month, the most since the yearly survey began.</p>\\n<p>The count was made from photographs taken by a drone flown high enough not to disturb the animals, and then checked by two teams working apart.</p>\\n<p>Cleaner water and a ban on anchoring near the bank are the likely causes, the wardens said, although mild winters have also helped the pups.</p>\\n<p>Kayakers are asked to keep well away until the end of January, because a frightened colony rushes for the water and can crush its young.</p>\"]}');
