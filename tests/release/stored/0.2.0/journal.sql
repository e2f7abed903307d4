BEGIN TRANSACTION;
CREATE TABLE contextgate_approvals (
	id TEXT NOT NULL,
	binding TEXT NOT NULL,
	answer TEXT NOT NULL,
	tool TEXT NOT NULL,
	"key" TEXT,
	arguments TEXT NOT NULL,
	rule TEXT NOT NULL,
	task_id TEXT,
	run_id TEXT,
	requested_at DOUBLE NOT NULL,
	decided_by TEXT,
	reason TEXT,
	expires_at DOUBLE, tenant TEXT, deadline DOUBLE,
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_approvals" VALUES('afe4a4fb5c6aac14','865d490c413a61ae87b48d517edc9525','granted','refund','refund:granted','{"order": "granted", "amount": 900}','records/rules/large-refunds','T-1','e4c74954fbd076f7',1.79822791324092316625e+09,'test',NULL,2.11358791325793814652e+09,NULL,NULL);
INSERT INTO "contextgate_approvals" VALUES('c2507a108fa3592b','328ebe3f9f115b8f7ebd59e978a27742','pending','refund','refund:pending','{"order": "pending", "amount": 900}','records/rules/large-refunds','T-1','e4c74954fbd076f7',1.79822791325205421451e+09,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE contextgate_jobs (
	seq INTEGER NOT NULL,
	name_digest BLOB NOT NULL,
	stamp BIGINT NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	name TEXT NOT NULL,
	tenant TEXT,
	id TEXT NOT NULL,
	state TEXT NOT NULL,
	reason TEXT,
	entries BIGINT NOT NULL,
	task_id TEXT,
	run_id TEXT,
	holder TEXT,
	PRIMARY KEY (seq)
);
INSERT INTO "contextgate_jobs" VALUES(1,X'BFB419B92130648C74590898A85B6A1A9CA7F0E1',52621685805706441,1.79822791335171484946e+09,1.7982279133716850281e+09,'return:1',NULL,'2e34e81487bd7285','halted','KeyboardInterrupt',1,NULL,NULL,NULL);
CREATE TABLE contextgate_ledger (
	seq INTEGER NOT NULL,
	key_digest BLOB NOT NULL,
	stamp BIGINT NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	state TEXT NOT NULL,
	landed BOOLEAN NOT NULL,
	held_lock BLOB,
	"key" TEXT NOT NULL,
	lock TEXT,
	task_id TEXT,
	run_id TEXT,
	fingerprint TEXT,
	history TEXT NOT NULL,
	args TEXT,
	result TEXT, tenant TEXT, job_id TEXT, inputs TEXT,
	PRIMARY KEY (seq)
);
INSERT INTO "contextgate_ledger" VALUES(1,X'CB64BD364AB74BA615D1285F4C77E5D1A7354B39',34919502066451907,1.79822791296735811231e+09,1.79822791297185468673e+09,'done',0,NULL,'refund:done','order:done','T-1','e4c74954fbd076f7','6dee3db8995f93c81fe406c55c274bd8','[[[1,"35f4a055906366ce",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/ab2071d4e86481a30cf7380a.lock",2629680],"6dee3db8995f93c81fe406c55c274bd8",60,30,0,null,1798227912.9694452,1798227912.970975,"returned",null,"4a488f60",16531585]],[],null]','{"order": "done", "amount": 10, "@action": "refund"}','{"amount":10}',NULL,NULL,NULL);
INSERT INTO "contextgate_ledger" VALUES(2,X'162FD357C1195ACCFAFDABE49BA85CE522FAD9CE',43407084516398526,1.79822791297653555874e+09,1.79822791297892642025e+09,'in_doubt',0,X'9E501850BE0427D2C045DC811DC867175F58A628','refund:lost','order:lost','T-1','e4c74954fbd076f7','0264a608dcc5951cce3ba534471d0d02','[[[1,"7968573266b7f5b6",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/ab2071d4e86481a30cf7380a.lock",2629680],"0264a608dcc5951cce3ba534471d0d02",60,30,0,null,1798227912.9772105,1e+18,"raised","TimeoutError: the reply was lost","4a488f60",16531593]],[],null]','{"order": "lost", "amount": 10, "@action": "refund"}',NULL,NULL,NULL,'{"action": "refund", "values": {"order": "\"lost\"", "amount": "10"}, "defaulted": []}');
INSERT INTO "contextgate_ledger" VALUES(3,X'66E3B1FEFCDF9B6F3F14A6E20D1614F18BCC774D',66806226954882658,1.79822791298592782023e+09,1.79822791322988462443e+09,'done',0,NULL,'refund:settled','order:settled','T-1','e4c74954fbd076f7','383ae48b078b250466af194c23915f68','[[[1,"18906ff8c22881bb",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/ab2071d4e86481a30cf7380a.lock",2629680],"383ae48b078b250466af194c23915f68",60,30,0,null,1798227912.9864671,1798227912.9874582,"raised","TimeoutError: the reply was lost","4a488f60",16531602]],[[1,"done","test","Seen",false,1e+18]],null]','{"order": "settled", "amount": 10, "@action": "refund"}','{"amount":10}',NULL,NULL,NULL);
INSERT INTO "contextgate_ledger" VALUES(4,X'03E175B5966261283B0EA6A835D3B9135C340FED',47555413955089583,1.79822791299294900899e+09,1.79822791322511434551e+09,'failed',0,NULL,'refund:refused','order:refused','T-1','e4c74954fbd076f7','a56f468b8a0d11c6ba523b2278c16dbc','[[[1,"79878b7641a2d904",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/ab2071d4e86481a30cf7380a.lock",2629680],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798227912.9935217,1798227912.995215,"not_applied","NotApplied: The action was not applied.","4a488f60",16531609],[2,"61cada39e885151c",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/ab2071d4e86481a30cf7380a.lock",2629680],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798227913.0519526,1798227913.0529938,"not_applied","NotApplied: The action was not applied.","4a488f60",16531668],[3,"8bf7fcf8a33635a5",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/ab2071d4e86481a30cf7380a.lock",2629680],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798227913.224013,1e+18,"not_applied","NotApplied: The action was not applied.","4a488f60",16531840]],[],null]','{"order": "refused", "amount": 10, "@action": "refund"}',NULL,NULL,NULL,'{"action": "refund", "values": {"order": "\"refused\"", "amount": "10"}, "defaulted": []}');
INSERT INTO "contextgate_ledger" VALUES(5,X'E3F7EF00BE9A717874837B0EAB79DAD595023613',1106653135780153,1.79822791336699390409e+09,1798227913.37061,'done',0,NULL,'hold:1',NULL,NULL,NULL,'f91b68fc38cf2c5ceab9853f3da997e2','[[[1,"591451ed62352ad7",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/adc84385ca5fe40603c74fc9.lock",2629680],"f91b68fc38cf2c5ceab9853f3da997e2",60,30,0,null,1798227913.366994,1798227913.3700063,"returned",null,"4a488f60",16531984]],[],null,0,["return:1",1,1,"undoable"]]','{"order": "1", "@action": "hold"}','null',NULL,'2e34e81487bd7285','{"action": "hold", "values": {"order": "\"1\""}, "defaulted": []}');
INSERT INTO "contextgate_ledger" VALUES(6,X'3C4571BA4266A122F9431E1C3F281D561ED9F92E',41586255440229874,1.79822791338319873813e+09,1.79822791338696241379e+09,'done',0,NULL,'refund:done','order:done','T-2','6458bbd798d301b3','d01758a6c5c42a35175e446fc53ae8bd','[[[1,"abce2227dc93515c",["host",1697,"3d1219c7c4c5404aaa","d16675ca-2421-4bc7","/home/user/shop/.git/contextgate/journal.db-owners/adc84385ca5fe40603c74fc9.lock",2629680],"d01758a6c5c42a35175e446fc53ae8bd",60,30,0,null,1798227913.3850715,1798227913.3861954,"returned",null,"4a488f60",16532001]],[],null]','{"order": "done", "amount": 20, "@action": "refund"}','{"amount":20}','acme',NULL,NULL);
CREATE TABLE contextgate_log (
	seq INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	kind TEXT NOT NULL,
	at DOUBLE NOT NULL,
	task_id TEXT,
	run_id TEXT,
	outcome TEXT NOT NULL,
	summary TEXT NOT NULL,
	body TEXT NOT NULL
, tenant TEXT);
INSERT INTO "contextgate_log" VALUES(1,'e4c74954fbd076f7','run',1.79822791281048417096e+09,'T-1','e4c74954fbd076f7','','started as support','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","role":"support","parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2}}',NULL);
INSERT INTO "contextgate_log" VALUES(2,'8fbcf5279cbe208a','packet',1798227912.90413,'T-1','e4c74954fbd076f7','complete','src/orders/db.py: 5 delivered, 0 omitted, 634 of 4000 tokens','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"8fbcf5279cbe208a","task_id":"T-1","token_budget":4000,"tokens":634,"text_parts":["<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"binds src/orders/db.py: the record declares src/orders/db.py\">\n",1,"\n</context-item>\n<context-item kind=\"history\" source=\"commit:aa4a3845e9d4\" reason=\"a revert changed src/orders/db.py\">\n",2,"\n</context-item>\n<context-item kind=\"document\" source=\"manual\" reason=\"Found\">\n",3,"\n</context-item>\n<context-item kind=\"state\" source=\"schema\" fetched_at=\"2026-12-25T19:45:12Z\" reason=\"live state\">\n14\n</context-item>\n</context-packet>\n"],"items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":110,"priority":0,"fetched_at":"2026-12-25T19:45:12.887508+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"binds src/orders/db.py: the record declares src/orders/db.py","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":160,"priority":-3,"fetched_at":"2026-12-25T19:45:12.887508+00:00"},{"kind":"history","source":"commit:aa4a3845e9d4","title":"Revert \"Retry the order write\"","content":"2025-03-10 Revert \"Retry the order write\"\nThe retry hid a race between two writers, and items were billed twice.\nIn src/orders/db.py (7 of 10 changed lines):\n-for attempt in range(MAX_ATTEMPTS):\n-    try:\n-        return write_order(store, order_id, item)\n-    except Conflict:\n-        time.sleep(BACKOFF_SECONDS * 2**attempt)\n-raise Conflict(f\"gave up on order {order_id}\")\n+write_order(store, order_id, item)","reason":"a revert changed src/orders/db.py","receipt":"commit:aa4a3845e9d4@801cbbdc","required":false,"form":"full","tokens":186,"priority":-2,"fetched_at":"2026-12-25T19:45:12.887508+00:00"},{"kind":"document","source":"manual","title":null,"content":"Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. Refund once. ","reason":"Found","receipt":null,"required":false,"form":"full","tokens":93,"priority":0,"fetched_at":"2026-12-25T19:45:12.816484+00:00"},{"kind":"state","source":"schema","title":null,"content":"14","reason":"live state","receipt":null,"required":false,"form":"full","tokens":48,"priority":0,"fetched_at":"2026-12-25T19:45:12.902484+00:00"}],"omitted":[],"paths":["src/orders/db.py"],"places":["src/orders/db.py"],"task":"","since":null,"about":[],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(3,'367a52741596b96b','call',1.79822791297311139111e+09,'T-1','e4c74954fbd076f7','ok','refund {"order": "done", "amount": 10}','{"tool":"refund","arguments":{"order":"done","amount":10},"result":"{\"amount\": 10}","result_id":null,"error":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.052827,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(4,'59a4478b79a65494','call',1.79822791298278546329e+09,'T-1','e4c74954fbd076f7','in_doubt','refund {"order": "lost", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:74) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"lost","amount":10},"result":null,"result_id":null,"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:74)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:lost","lock":"order:lost","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.008762,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(5,'af7df51bfaa180e4','call',1.79822791299016094212e+09,'T-1','e4c74954fbd076f7','in_doubt','refund {"order": "settled", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:74) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"settled","amount":10},"result":null,"result_id":null,"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:74)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:settled","lock":"order:settled","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.006711,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(6,'0d49fa1dcb45692c','call',1.79822791322832155227e+09,'T-1','e4c74954fbd076f7','failed','refund {"order": "refused", "amount": 10}: error[not_applied]: The action was not applied.','{"tool":"refund","arguments":{"order":"refused","amount":10},"result":null,"result_id":null,"error":{"code":"not_applied","message":"error[not_applied]: The action was not applied.","details":{}},"key":"refund:refused","lock":"order:refused","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.237507,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(7,'58d7cd58533d3ed9','approval',1.79822791324637079246e+09,'T-1','e4c74954fbd076f7','pending','afe4a4fb5c6aac14 for refund:granted: asked under records/rules/large-refunds','{"id":"afe4a4fb5c6aac14","state":"pending","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"e4c74954fbd076f7","requested_at":"2026-12-25T19:45:13.240923+00:00","by":null,"reason":null,"expires_at":null,"deadline":null,"tenant":null}',NULL);
INSERT INTO "contextgate_log" VALUES(8,'77663f4407e0b571','call',1.79822791324744415278e+09,'T-1','e4c74954fbd076f7','refused','refund {"order": "granted", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"granted","amount":900},"result":null,"result_id":null,"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval afe4a4fb5c6aac14 is granted, make the same call again.","details":{"id":"afe4a4fb5c6aac14"}},"key":"refund:granted","lock":null,"replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.016565,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(9,'b71aa0fd4114a797','approval',1.79822791325515127184e+09,'T-1','e4c74954fbd076f7','pending','c2507a108fa3592b for refund:pending: asked under records/rules/large-refunds','{"id":"c2507a108fa3592b","state":"pending","tool":"refund","key":"refund:pending","arguments":{"order":"pending","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"e4c74954fbd076f7","requested_at":"2026-12-25T19:45:13.252054+00:00","by":null,"reason":null,"expires_at":null,"deadline":null,"tenant":null}',NULL);
INSERT INTO "contextgate_log" VALUES(10,'50d6a4f3a945deb6','call',1.79822791325623917578e+09,'T-1','e4c74954fbd076f7','refused','refund {"order": "pending", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"pending","amount":900},"result":null,"result_id":null,"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval c2507a108fa3592b is granted, make the same call again.","details":{"id":"c2507a108fa3592b"}},"key":"refund:pending","lock":null,"replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.008182,"turn":null,"call_id":null,"trace_id":null,"checked":[]}',NULL);
INSERT INTO "contextgate_log" VALUES(11,'cd7e341622e049ae','approval',1.79822791326200938227e+09,'T-1','e4c74954fbd076f7','granted','afe4a4fb5c6aac14 for refund:granted: granted by test','{"id":"afe4a4fb5c6aac14","state":"granted","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"e4c74954fbd076f7","requested_at":"2026-12-25T19:45:13.240923+00:00","by":"test","reason":null,"expires_at":"2036-12-22T19:45:13.257938+00:00","deadline":null,"tenant":null}',NULL);
INSERT INTO "contextgate_log" VALUES(12,'d11f051f6facc27e','usage',1.79822791326288557046e+09,'T-1','e4c74954fbd076f7','','100 tokens in (50 cached), 20 out, cost 0.01','{"input_tokens":100,"output_tokens":20,"cached_tokens":50,"cost":0.01,"model":null}',NULL);
INSERT INTO "contextgate_log" VALUES(13,'8bd5b92117c2b028','verdict',1.79822791328152370446e+09,'T-1','e4c74954fbd076f7','passed','Passed: 0 records required.','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"8bd5b92117c2b028","passed":true,"required":[],"findings":[],"notes":["Nothing has changed since main."],"next_step":"","proposal":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[],"packet_id":"8fbcf5279cbe208a"},"evidence":"receipt","accept":[],"staged":false,"base":"0012c87fbc6ee63a7ba99795add0f61250b2e320","base_name":"main","merge_base":"0012c87fbc6ee63a7ba99795add0f61250b2e320","head":null,"mode":"enforce","packet_id":"8fbcf5279cbe208a","consulted":["ADR-7"],"overrides":[],"unread":[],"file_count":0,"files":[],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(14,'5eeb1bddda642553','handoff',1.79822791328407549857e+09,'T-1','e4c74954fbd076f7','accepted','Handoff','{"type":"Handoff","handoff":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[]},"verdict_id":"8bd5b92117c2b028","error":null}',NULL);
INSERT INTO "contextgate_log" VALUES(15,'bd3c2c80cc39373c','spawn',1.79822791329009723667e+09,'T-1','e4c74954fbd076f7','','support as run deb91c9422bad11c','{"child_id":"deb91c9422bad11c","role":"support","records":["ADR-0007"]}',NULL);
INSERT INTO "contextgate_log" VALUES(16,'deb91c9422bad11c','run',1.79822791329054474827e+09,'T-1','deb91c9422bad11c','','started as support','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","role":"support","parent_id":"e4c74954fbd076f7","limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2}}',NULL);
INSERT INTO "contextgate_log" VALUES(17,'a7388aac1b462da8','packet',1.79822791329304957396e+09,'T-1','deb91c9422bad11c','complete','no paths: 3 delivered, 0 omitted, 366 of 4000 tokens','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"a7388aac1b462da8","task_id":"T-1","token_budget":4000,"tokens":366,"text_parts":["<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"asked for by name\">\n",1,"\n</context-item>\n<context-item kind=\"state\" source=\"handoff:Handoff\" required=\"true\" fetched_at=\"2026-12-25T19:45:13Z\" reason=\"handed to you\">\n{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}\n</context-item>\n</context-packet>\n"],"items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":110,"priority":0,"fetched_at":"2026-12-25T19:45:13.291896+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"asked for by name","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":143,"priority":-2,"fetched_at":"2026-12-25T19:45:13.291896+00:00"},{"kind":"state","source":"handoff:Handoff","title":null,"content":"{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}","reason":"handed to you","receipt":null,"required":true,"form":"full","tokens":74,"priority":0,"fetched_at":"2026-12-25T19:45:13.291465+00:00"}],"omitted":[],"paths":[],"places":[],"task":"","since":null,"about":[],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(18,'07deeec8e1d26922','end',1.79822791329521322256e+09,'T-1','deb91c9422bad11c','ok','0 turns, 0 calls, 0 tokens','{"error":null,"totals":{"turns":0,"calls":0,"tokens":0,"cached_tokens":0,"cost":0.0}}',NULL);
INSERT INTO "contextgate_log" VALUES(19,'4c28e701e8253ac1','verdict',1.79822791332733035083e+09,NULL,NULL,'passed','Passed: 0 records required. src/orders/db.py','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"4c28e701e8253ac1","passed":true,"required":[],"findings":[],"notes":[],"next_step":"","proposal":null,"evidence":"cited","accept":["all"],"staged":false,"base":"600252a799db3d39fb28b727ea6fa549f494b050","base_name":"main~3","merge_base":"600252a799db3d39fb28b727ea6fa549f494b050","head":"aa4a3845e9d417136891763cdec3266703b6bf38","mode":"enforce","packet_id":null,"consulted":[],"overrides":[],"unread":[],"file_count":1,"files":[{"path":"src/orders/db.py","status":"modified","old_path":null}],"trace_id":null}',NULL);
INSERT INTO "contextgate_log" VALUES(20,'82e4d2bbac72381b','end',1.79822791333011651037e+09,'T-1','e4c74954fbd076f7','ok','0 turns, 6 calls, 120 tokens','{"error":null,"totals":{"turns":0,"calls":6,"tokens":120,"cached_tokens":50,"cost":0.01}}',NULL);
INSERT INTO "contextgate_log" VALUES(21,'6458bbd798d301b3','run',1.79822791337489700314e+09,'T-2','6458bbd798d301b3','','started','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","role":null,"parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":200,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2}}','acme');
INSERT INTO "contextgate_log" VALUES(22,'17793302d19a72a2','call',1.79822791338819718354e+09,'T-2','6458bbd798d301b3','ok','refund {"order": "done", "amount": 20}','{"tool":"refund","arguments":{"order":"done","amount":20},"result":"{\"amount\": 20}","result_id":null,"error":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.012625,"turn":null,"call_id":null,"trace_id":null,"checked":[]}','acme');
INSERT INTO "contextgate_log" VALUES(23,'6fb5f6cb305281dd','packet',1.79822791339233398438e+09,'T-2','6458bbd798d301b3','complete','plan:gold: 2 delivered, 0 omitted, 237 of 8000 tokens','{"commit":"0012c87fbc6ee63a7ba99795add0f61250b2e320","dirty":false,"config":"943680644a8e","version":"0.2.0","token_counter":"estimate_tokens","id":"6fb5f6cb305281dd","task_id":"T-2","token_budget":8000,"tokens":237,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ACME-1\" receipt=\"ACME-1@57e410e3\" required=\"true\" reason=\"binds plan:gold: the record is about plan:gold\">\n---\nid: ACME-1\ntenant: acme\nabout: [plan:gold]\n---\n# Gold pays no postage\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":110,"priority":0,"fetched_at":"2026-12-25T19:45:13.391640+00:00"},{"kind":"decision","source":"ACME-1","title":"Gold pays no postage","content":"---\nid: ACME-1\ntenant: acme\nabout: [plan:gold]\n---\n# Gold pays no postage\n","reason":"binds plan:gold: the record is about plan:gold","receipt":"ACME-1@57e410e3","required":true,"form":"full","tokens":88,"priority":-2,"fetched_at":"2026-12-25T19:45:13.391640+00:00"}],"omitted":[],"paths":[],"places":[],"task":"","since":null,"about":["plan:gold"],"trace_id":null}','acme');
INSERT INTO "contextgate_log" VALUES(24,'62682a448f15189a','end',1.79822791339472103123e+09,'T-2','6458bbd798d301b3','ok','0 turns, 1 call, 0 tokens','{"error":null,"totals":{"turns":0,"calls":1,"tokens":0,"cached_tokens":0,"cost":0.0}}','acme');
CREATE TABLE contextgate_log_subjects (
	seq BIGINT NOT NULL,
	subject TEXT NOT NULL,
	PRIMARY KEY (seq, subject)
)
 WITHOUT ROWID

;
INSERT INTO "contextgate_log_subjects" VALUES(2,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(19,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(23,'record:ACME-1');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(13,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:commit:aa4a3845e9d4');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(8,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(10,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(23,'record:records/rules/large-refunds');
CREATE TABLE contextgate_notices (
	id TEXT NOT NULL,
	watch TEXT NOT NULL,
	kind TEXT NOT NULL,
	tenant TEXT,
	name TEXT NOT NULL,
	told TEXT NOT NULL,
	claimed_until DOUBLE NOT NULL,
	PRIMARY KEY (id)
);
CREATE TABLE contextgate_open_runs (
	seq BIGINT NOT NULL,
	run_id TEXT NOT NULL,
	PRIMARY KEY (seq)
);
CREATE TABLE contextgate_runs (
	id TEXT NOT NULL,
	task_id TEXT NOT NULL,
	role TEXT,
	parent_id TEXT,
	active_at DOUBLE NOT NULL,
	turns BIGINT NOT NULL,
	calls BIGINT NOT NULL,
	tokens BIGINT NOT NULL,
	cached_tokens BIGINT NOT NULL,
	cost DOUBLE NOT NULL,
	errors TEXT NOT NULL,
	context TEXT NOT NULL, tenant TEXT,
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_runs" VALUES('e4c74954fbd076f7','T-1','support',NULL,1.7982279132829422951e+09,0,6,120,50,0.01,'{"refund": {"any at do effect error have it lost may not other py reply store taken the timeouterror try was way|": [2, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:74) It may have taken effect: do not try it any other way."], "action applied error not the was|": [1, "error[not_applied]: The action was not applied."]}}','{"receipts": ["ADR-0007@f67c535a", "commit:aa4a3845e9d4@801cbbdc", "records/rules/large-refunds@0090e696"], "state": {"schema": {"digest": "8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61", "text": "14"}}, "told": {}, "packet_id": "8fbcf5279cbe208a"}',NULL);
INSERT INTO "contextgate_runs" VALUES('deb91c9422bad11c','T-1','support','e4c74954fbd076f7',1.79822791329407548907e+09,0,0,0,0,0.0,'{}','{"type": "Handoff", "handoff": {"decisions_consulted": ["ADR-7"], "open_questions": [], "overrides": []}, "records": ["ADR-0007"], "paths": [], "receipts": ["ADR-0007@f67c535a", "records/rules/large-refunds@0090e696"], "state": {}, "told": {}, "packet_id": "a7388aac1b462da8"}',NULL);
INSERT INTO "contextgate_runs" VALUES('6458bbd798d301b3','T-2',NULL,NULL,1.79822791339316987984e+09,0,1,0,0,0.0,'{}','{"receipts": ["ACME-1@57e410e3", "records/rules/large-refunds@0090e696"], "state": {}, "told": {}, "packet_id": "6fb5f6cb305281dd"}','acme');
CREATE TABLE contextgate_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT contextgate_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "contextgate_version" VALUES('0004');
CREATE INDEX contextgate_approvals_by_binding ON contextgate_approvals (binding);
CREATE INDEX contextgate_approvals_by_expires_at ON contextgate_approvals (expires_at);
CREATE INDEX contextgate_approvals_by_requested_at ON contextgate_approvals (requested_at);
CREATE INDEX contextgate_approvals_by_tenant ON contextgate_approvals (tenant, requested_at) WHERE tenant IS NOT NULL;
CREATE UNIQUE INDEX contextgate_jobs_by_name ON contextgate_jobs (name_digest);
CREATE INDEX contextgate_jobs_by_state ON contextgate_jobs (state, seq);
CREATE INDEX contextgate_jobs_by_tenant ON contextgate_jobs (tenant, seq) WHERE tenant IS NOT NULL;
CREATE UNIQUE INDEX contextgate_ledger_by_held_lock ON contextgate_ledger (held_lock) WHERE held_lock IS NOT NULL;
CREATE INDEX contextgate_ledger_by_job_id ON contextgate_ledger (job_id, seq) WHERE job_id IS NOT NULL;
CREATE UNIQUE INDEX contextgate_ledger_by_key ON contextgate_ledger (key_digest);
CREATE INDEX contextgate_ledger_by_run_id ON contextgate_ledger (run_id, seq) WHERE run_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_state ON contextgate_ledger (state, seq) WHERE state <> 'done';
CREATE INDEX contextgate_ledger_by_task_id ON contextgate_ledger (task_id, seq) WHERE task_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_tenant ON contextgate_ledger (tenant, seq) WHERE tenant IS NOT NULL;
CREATE INDEX contextgate_log_by_at ON contextgate_log (at, seq);
CREATE UNIQUE INDEX contextgate_log_by_id ON contextgate_log (id);
CREATE INDEX contextgate_log_by_kind ON contextgate_log (kind, seq);
CREATE INDEX contextgate_log_by_outcome ON contextgate_log (outcome, seq);
CREATE INDEX contextgate_log_by_run_id ON contextgate_log (run_id, seq);
CREATE INDEX contextgate_log_by_subject ON contextgate_log_subjects (subject, seq);
CREATE INDEX contextgate_log_by_task_id ON contextgate_log (task_id, seq);
CREATE INDEX contextgate_log_by_tenant ON contextgate_log (tenant, seq) WHERE tenant IS NOT NULL;
CREATE INDEX contextgate_log_in_doubt ON contextgate_log (run_id, outcome) WHERE outcome = 'in_doubt';
CREATE INDEX contextgate_notices_by_watch ON contextgate_notices (watch);
CREATE INDEX contextgate_open_runs_by_run_id ON contextgate_open_runs (run_id);
CREATE INDEX contextgate_runs_by_active_at ON contextgate_runs (active_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('contextgate_log',24);
COMMIT;
