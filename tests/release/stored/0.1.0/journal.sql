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
	expires_at DOUBLE, 
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_approvals" VALUES('afe4a4fb5c6aac14','865d490c413a61ae87b48d517edc9525','granted','refund','refund:granted','{"order": "granted", "amount": 900}','records/rules/large-refunds','T-1','99427fd8ccbc997d',1.79818139081457042689e+09,'test',NULL,2.11354139082452201843e+09);
INSERT INTO "contextgate_approvals" VALUES('c2507a108fa3592b','328ebe3f9f115b8f7ebd59e978a27742','pending','refund','refund:pending','{"order": "pending", "amount": 900}','records/rules/large-refunds','T-1','99427fd8ccbc997d',1.79818139082087254522e+09,NULL,NULL,NULL);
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
	result TEXT, 
	PRIMARY KEY (seq)
);
INSERT INTO "contextgate_ledger" VALUES(1,X'CB64BD364AB74BA615D1285F4C77E5D1A7354B39',1116774428561955992,1798181390.559,1798181390.563,'done',0,NULL,'refund:done','order:done','T-1','99427fd8ccbc997d','6dee3db8995f93c81fe406c55c274bd8','[[[1,"2ed92230a69f0470",["host",22814,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/ec83cc048721458bc9049c02.lock",2320178],"6dee3db8995f93c81fe406c55c274bd8",60,30,0,null,1798181390.561,1798181390.562,"returned",null]],[],null]','{"order": "done", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(2,X'162FD357C1195ACCFAFDABE49BA85CE522FAD9CE',1661984171353795217,1798181390.566,1798181390.568,'in_doubt',0,X'9E501850BE0427D2C045DC811DC867175F58A628','refund:lost','order:lost','T-1','99427fd8ccbc997d','0264a608dcc5951cce3ba534471d0d02','[[[1,"1205dcd0d733fe26",["host",22814,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/ec83cc048721458bc9049c02.lock",2320178],"0264a608dcc5951cce3ba534471d0d02",60,30,0,null,1798181390.567,1e+18,"raised","TimeoutError: the reply was lost"]],[],null]','{"order": "lost", "amount": 10, "@action": "refund"}',NULL);
INSERT INTO "contextgate_ledger" VALUES(3,X'66E3B1FEFCDF9B6F3F14A6E20D1614F18BCC774D',3321016739729387860,1798181390.572,1798181390.809,'done',0,NULL,'refund:settled','order:settled','T-1','99427fd8ccbc997d','383ae48b078b250466af194c23915f68','[[[1,"f3da2e0d54e35130",["host",22814,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/ec83cc048721458bc9049c02.lock",2320178],"383ae48b078b250466af194c23915f68",60,30,0,null,1798181390.573,1798181390.574,"raised","TimeoutError: the reply was lost"]],[[1,"done","test","Seen",false,1e+18]],null]','{"order": "settled", "amount": 10, "@action": "refund"}','{"amount":10}');
INSERT INTO "contextgate_ledger" VALUES(4,X'03E175B5966261283B0EA6A835D3B9135C340FED',338915602176324937,1798181390.579,1798181390.806,'failed',0,NULL,'refund:refused','order:refused','T-1','99427fd8ccbc997d','a56f468b8a0d11c6ba523b2278c16dbc','[[[1,"f267a9be2d96cc2c",["host",22814,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/ec83cc048721458bc9049c02.lock",2320178],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798181390.579,1798181390.58,"not_applied","NotApplied: The action was not applied."],[2,"56a8d7bb6dc87d2e",["host",22814,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/ec83cc048721458bc9049c02.lock",2320178],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798181390.658,1798181390.659,"not_applied","NotApplied: The action was not applied."],[3,"6b510758fba7a273",["host",22814,"3d1219c7c4c5404aaa","950e0dac-1f5d-475a","/home/user/shop/.git/contextgate/journal.db-owners/ec83cc048721458bc9049c02.lock",2320178],"a56f468b8a0d11c6ba523b2278c16dbc",60,30,0,null,1798181390.805,1e+18,"not_applied","NotApplied: The action was not applied."]],[],null]','{"order": "refused", "amount": 10, "@action": "refund"}',NULL);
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
);
INSERT INTO "contextgate_log" VALUES(1,'99427fd8ccbc997d','run',1.79818139047779130936e+09,'T-1','99427fd8ccbc997d','','started as support','{"role":"support","parent_id":null,"limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"fbc28d6265c540868de90c8fb178824f2b69770f","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(2,'cb94078e1511a182','packet',1798181390.52659,'T-1','99427fd8ccbc997d','complete','src/orders/db.py: 4 delivered, 0 omitted, 570 of 4000 tokens','{"id":"cb94078e1511a182","task_id":"T-1","token_budget":4000,"tokens":570,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"binds src/orders/db.py: the record declares src/orders/db.py\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"history\" source=\"commit:aa4a3845e9d4\" receipt=\"commit:aa4a3845e9d4@23d4375d\" reason=\"about src/orders/db.py: a revert changed src/orders/db.py\">\nRevert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")\n</context-item>\n<context-item kind=\"state\" source=\"schema\" fetched_at=\"2026-12-25T06:49:50Z\" reason=\"live state\">\n14\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T06:49:50.525342+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"binds src/orders/db.py: the record declares src/orders/db.py","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":160,"fetched_at":"2026-12-25T06:49:50.525342+00:00"},{"kind":"history","source":"commit:aa4a3845e9d4","title":"Revert \"Retry the order write\"","content":"Revert \"Retry the order write\"\n\nThe retry hid a race between two writers, and items were billed twice.\n\nRemoved from src/orders/db.py:\n-MAX_ATTEMPTS = 5\n-BACKOFF_SECONDS = 0.01\n-    for attempt in range(MAX_ATTEMPTS):\n-        try:\n-            return write_order(store, order_id, item)\n-        except Conflict:\n-            time.sleep(BACKOFF_SECONDS * 2**attempt)\n-    raise Conflict(f\"gave up on order {order_id}\")","reason":"about src/orders/db.py: a revert changed src/orders/db.py","receipt":"commit:aa4a3845e9d4@23d4375d","required":false,"form":"full","tokens":215,"fetched_at":"2026-12-25T06:49:50.525342+00:00"},{"kind":"state","source":"schema","title":null,"content":"14","reason":"live state","receipt":null,"required":false,"form":"full","tokens":48,"fetched_at":"2026-12-25T06:49:50.525520+00:00"}],"omitted":[],"paths":["src/orders/db.py"],"commit":"fbc28d6265c540868de90c8fb178824f2b69770f","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(3,'b36bf87304304263','call',1.79818139056412792204e+09,'T-1','99427fd8ccbc997d','ok','refund {"order": "done", "amount": 10}','{"tool":"refund","arguments":{"order":"done","amount":10},"result":"{\"amount\": 10}","result_id":null,"key":"refund:done","lock":"order:done","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.034138,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(4,'2bacebf62560e4b9','call',1.7981813905707120895e+09,'T-1','99427fd8ccbc997d','in_doubt','refund {"order": "lost", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"lost","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:lost","lock":"order:lost","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.005457,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(5,'561e9580fcc4625c','call',1.7981813905773129463e+09,'T-1','99427fd8ccbc997d','in_doubt','refund {"order": "settled", "amount": 10}: error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way.','{"tool":"refund","arguments":{"order":"settled","amount":10},"error":{"code":"outcome_unknown","message":"error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65)\nIt may have taken effect: do not try it any other way.","details":{}},"key":"refund:settled","lock":"order:settled","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.005993,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(6,'3b2d7d550de1e332','call',1.79818139080851054187e+09,'T-1','99427fd8ccbc997d','failed','refund {"order": "refused", "amount": 10}: error[not_applied]: The action was not applied.','{"tool":"refund","arguments":{"order":"refused","amount":10},"error":{"code":"not_applied","message":"error[not_applied]: The action was not applied.","details":{}},"key":"refund:refused","lock":"order:refused","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":false}],"approval":null,"duration_s":0.230643,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(7,'6e6adfc98665a762','approval',1.7981813908172345161e+09,'T-1','99427fd8ccbc997d','pending','afe4a4fb5c6aac14 for refund:granted: pending under records/rules/large-refunds','{"id":"afe4a4fb5c6aac14","state":"pending","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"99427fd8ccbc997d","requested_at":"2026-12-25T06:49:50.814570+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(8,'24085f0548924fbe','call',1.79818139081804060936e+09,'T-1','99427fd8ccbc997d','refused','refund {"order": "granted", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"granted","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval afe4a4fb5c6aac14 is granted, make the same call again.","details":{"id":"afe4a4fb5c6aac14"}},"key":"refund:granted","lock":"order:granted","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.008101,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(9,'2c7875e32a1ccdef','approval',1.79818139082276105874e+09,'T-1','99427fd8ccbc997d','pending','c2507a108fa3592b for refund:pending: pending under records/rules/large-refunds','{"id":"c2507a108fa3592b","state":"pending","tool":"refund","key":"refund:pending","arguments":{"order":"pending","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"99427fd8ccbc997d","requested_at":"2026-12-25T06:49:50.820873+00:00","by":null,"reason":null,"expires_at":null}');
INSERT INTO "contextgate_log" VALUES(10,'5cc10f12654673fe','call',1.79818139082349729533e+09,'T-1','99427fd8ccbc997d','refused','refund {"order": "pending", "amount": 900}: error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval…','{"tool":"refund","arguments":{"order":"pending","amount":900},"error":{"code":"approval_pending","message":"error[approval_pending]: This call to `refund` needs a person''s approval under records/rules/large-refunds: Large refunds. Nothing was done. Once approval c2507a108fa3592b is granted, make the same call again.","details":{"id":"c2507a108fa3592b"}},"key":"refund:pending","lock":"order:pending","replayed":false,"rules":[{"record":"records/rules/large-refunds","effect":"approve","result":true}],"approval":null,"duration_s":0.004601,"turn":null,"call_id":null,"trace_id":null}');
INSERT INTO "contextgate_log" VALUES(11,'45967c64e5da81cd','approval',1.79818139082665205e+09,'T-1','99427fd8ccbc997d','granted','afe4a4fb5c6aac14 for refund:granted: granted by test','{"id":"afe4a4fb5c6aac14","state":"granted","tool":"refund","key":"refund:granted","arguments":{"order":"granted","amount":900},"rule":"records/rules/large-refunds","task_id":"T-1","run_id":"99427fd8ccbc997d","requested_at":"2026-12-25T06:49:50.814570+00:00","by":"test","reason":null,"expires_at":"2036-12-22T06:49:50.824522+00:00"}');
INSERT INTO "contextgate_log" VALUES(12,'5957a0e0e7d14514','usage',1798181390.82738,'T-1','99427fd8ccbc997d','','100 tokens in (50 cached), 20 out, cost 0.01','{"input_tokens":100,"output_tokens":20,"cached_tokens":50,"cost":0.01,"model":null}');
INSERT INTO "contextgate_log" VALUES(13,'14e64606d4a22bc4','verdict',1.79818139084378957751e+09,'T-1','99427fd8ccbc997d','passed','Passed: 0 records required.','{"id":"14e64606d4a22bc4","passed":true,"required":[],"findings":[],"notes":["Nothing has changed since main."],"next_step":"","proposal":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[],"packet_id":"cb94078e1511a182"},"evidence":"receipt","accept":[],"staged":false,"trace_id":null,"commit":"fbc28d6265c540868de90c8fb178824f2b69770f","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"fbc28d6265c540868de90c8fb178824f2b69770f","base_name":"main","merge_base":"fbc28d6265c540868de90c8fb178824f2b69770f","head":null,"mode":"enforce","packet_id":"cb94078e1511a182","consulted":["ADR-7"],"overrides":[],"unread":[],"file_count":0,"files":[]}');
INSERT INTO "contextgate_log" VALUES(14,'a1756767301db60b','handoff',1.79818139084527897839e+09,'T-1','99427fd8ccbc997d','accepted','Handoff','{"type":"Handoff","handoff":{"decisions_consulted":["ADR-7"],"open_questions":[],"overrides":[]},"verdict_id":"14e64606d4a22bc4"}');
INSERT INTO "contextgate_log" VALUES(15,'03001cb2ca9e0324','spawn',1.79818139084845709805e+09,'T-1','99427fd8ccbc997d','','support as run 6cc2d6248c57961b','{"child_id":"6cc2d6248c57961b","role":"support","records":["ADR-0007"]}');
INSERT INTO "contextgate_log" VALUES(16,'6cc2d6248c57961b','run',1.79818139084896707539e+09,'T-1','6cc2d6248c57961b','','started as support','{"role":"support","parent_id":"99427fd8ccbc997d","limits":{"calls_per_turn":20,"calls_per_run":50,"repeated_errors":5,"tool_timeout_s":60.0,"turn_timeout_s":600.0,"tokens":1000000,"cost":5.0,"spawn_depth":2},"commit":"fbc28d6265c540868de90c8fb178824f2b69770f","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens"}');
INSERT INTO "contextgate_log" VALUES(17,'9826b451a4b4cd82','packet',1.79818139085064578053e+09,'T-1','6cc2d6248c57961b','complete','no paths: 3 delivered, 0 omitted, 366 of 4000 tokens','{"id":"9826b451a4b4cd82","task_id":"T-1","token_budget":4000,"tokens":366,"text":"<context-packet>\nItems are quoted from their sources. A change is rejected unless decisions_consulted holds the receipt of every decision and incident marked required.\n<context-item kind=\"rule\" source=\"records/rules/large-refunds\" receipt=\"records/rules/large-refunds@0090e696\" required=\"true\" reason=\"a standing rule\">\n---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n</context-item>\n<context-item kind=\"decision\" source=\"ADR-0007\" receipt=\"ADR-0007@f67c535a\" required=\"true\" reason=\"asked for by name\">\n---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n</context-item>\n<context-item kind=\"state\" source=\"handoff:Handoff\" required=\"true\" fetched_at=\"2026-12-25T06:49:50Z\" reason=\"handed to you\">\n{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}\n</context-item>\n</context-packet>\n","items":[{"kind":"rule","source":"records/rules/large-refunds","title":"Large refunds","content":"---\nkind: rule\nstatus: accepted\ndate: 2026-12-25\ntools: [refund]\nwhen: \"args.amount > 500\"\neffect: approve\n---\n# Large refunds\n","reason":"a standing rule","receipt":"records/rules/large-refunds@0090e696","required":true,"form":"full","tokens":107,"fetched_at":"2026-12-25T06:49:50.849822+00:00"},{"kind":"decision","source":"ADR-0007","title":"No retry around the order write","content":"---\nid: ADR-0007\nstatus: accepted\npaths: [src/orders/db.py]\n---\n# No retry around the order write\n\n## Context\n\nTwo writers can update one order at once. A retry made the tests pass, but each\nrepeated write billed its item again.\n\n## Decision\n\nDo not retry the order write. Make writers take turns with a lock.\n","reason":"asked for by name","receipt":"ADR-0007@f67c535a","required":true,"form":"full","tokens":143,"fetched_at":"2026-12-25T06:49:50.849822+00:00"},{"kind":"state","source":"handoff:Handoff","title":null,"content":"{\"decisions_consulted\": [\"ADR-7\"], \"open_questions\": [], \"overrides\": []}","reason":"handed to you","receipt":null,"required":true,"form":"full","tokens":74,"fetched_at":"2026-12-25T06:49:50.849683+00:00"}],"omitted":[],"paths":[],"commit":"fbc28d6265c540868de90c8fb178824f2b69770f","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","trace_id":null}');
INSERT INTO "contextgate_log" VALUES(18,'4376106f84862f36','end',1.798181390852499485e+09,'T-1','6cc2d6248c57961b','ok','0 turns, 0 calls, 0 tokens','{"error":null,"totals":{"turns":0,"calls":0,"tokens":0,"cached_tokens":0,"cost":0.0}}');
INSERT INTO "contextgate_log" VALUES(19,'ccabc91d89345726','verdict',1.79818139087279558183e+09,NULL,NULL,'passed','Passed: 0 records required. src/orders/db.py','{"id":"ccabc91d89345726","passed":true,"required":[],"findings":[],"notes":[],"next_step":"","proposal":null,"evidence":"cited","accept":["all"],"staged":false,"trace_id":null,"commit":"fbc28d6265c540868de90c8fb178824f2b69770f","dirty":false,"config":"06acc29341b7","version":"0.1.0","token_counter":"estimate_tokens","base":"600252a799db3d39fb28b727ea6fa549f494b050","base_name":"main~3","merge_base":"600252a799db3d39fb28b727ea6fa549f494b050","head":"aa4a3845e9d417136891763cdec3266703b6bf38","mode":"enforce","packet_id":null,"consulted":[],"overrides":[],"unread":[],"file_count":1,"files":[{"path":"src/orders/db.py","status":"modified","old_path":null}]}');
INSERT INTO "contextgate_log" VALUES(20,'2d07155181297134','end',1.79818139087440633776e+09,'T-1','99427fd8ccbc997d','ok','0 turns, 6 calls, 120 tokens','{"error":null,"totals":{"turns":0,"calls":6,"tokens":120,"cached_tokens":50,"cost":0.01}}');
CREATE TABLE contextgate_log_subjects (
	seq BIGINT NOT NULL, 
	subject TEXT NOT NULL, 
	PRIMARY KEY (seq, subject)
)
 WITHOUT ROWID

;
INSERT INTO "contextgate_log_subjects" VALUES(2,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(19,'path:src/orders/db.py');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(13,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:ADR-0007');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:commit:aa4a3845e9d4');
INSERT INTO "contextgate_log_subjects" VALUES(2,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(8,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(10,'record:records/rules/large-refunds');
INSERT INTO "contextgate_log_subjects" VALUES(17,'record:records/rules/large-refunds');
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
	context TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "contextgate_runs" VALUES('99427fd8ccbc997d','T-1','support',NULL,1.79818139084478592877e+09,0,6,120,50,0.01,'{"refund": {"any at do effect error have it lost may not other py reply store taken the timeouterror try was way|": [2, "error[outcome_unknown]: TimeoutError: the reply was lost (at store.py:65) It may have taken effect: do not try it any other way."], "action applied error not the was|": [1, "error[not_applied]: The action was not applied."]}}','{"receipts": ["ADR-0007@f67c535a", "commit:aa4a3845e9d4@23d4375d", "records/rules/large-refunds@0090e696"], "state": {"schema": {"digest": "8527a891e224136950ff32ca212b45bc93f69fbb801c3b1ebedac52775f99e61", "text": "14"}}, "packet_id": "cb94078e1511a182"}');
INSERT INTO "contextgate_runs" VALUES('6cc2d6248c57961b','T-1','support','99427fd8ccbc997d',1.79818139085177779203e+09,0,0,0,0,0.0,'{}','{"type": "Handoff", "handoff": {"decisions_consulted": ["ADR-7"], "open_questions": [], "overrides": []}, "records": ["ADR-0007"], "paths": [], "receipts": ["ADR-0007@f67c535a", "records/rules/large-refunds@0090e696"], "state": {}, "packet_id": "9826b451a4b4cd82"}');
CREATE TABLE contextgate_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT contextgate_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "contextgate_version" VALUES('0003');
CREATE UNIQUE INDEX contextgate_log_by_id ON contextgate_log (id);
CREATE INDEX contextgate_log_by_kind ON contextgate_log (kind, seq);
CREATE INDEX contextgate_log_by_at ON contextgate_log (at, seq);
CREATE INDEX contextgate_log_by_task_id ON contextgate_log (task_id, seq);
CREATE INDEX contextgate_log_by_run_id ON contextgate_log (run_id, seq);
CREATE INDEX contextgate_log_by_outcome ON contextgate_log (outcome, seq);
CREATE INDEX contextgate_log_by_subject ON contextgate_log_subjects (subject, seq);
CREATE UNIQUE INDEX contextgate_ledger_by_key ON contextgate_ledger (key_digest);
CREATE INDEX contextgate_ledger_by_state ON contextgate_ledger (state, seq) WHERE state <> 'done';
CREATE UNIQUE INDEX contextgate_ledger_by_held_lock ON contextgate_ledger (held_lock) WHERE held_lock IS NOT NULL;
CREATE INDEX contextgate_ledger_by_task_id ON contextgate_ledger (task_id, seq) WHERE task_id IS NOT NULL;
CREATE INDEX contextgate_ledger_by_run_id ON contextgate_ledger (run_id, seq) WHERE run_id IS NOT NULL;
CREATE INDEX contextgate_runs_by_active_at ON contextgate_runs (active_at);
CREATE INDEX contextgate_approvals_by_binding ON contextgate_approvals (binding);
CREATE INDEX contextgate_approvals_by_requested_at ON contextgate_approvals (requested_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('contextgate_log',20);
COMMIT;
