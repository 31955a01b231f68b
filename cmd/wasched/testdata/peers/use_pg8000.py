import sys

import pg8000

for secure in False, True:
    db = pg8000.connect(user="reports", password="db-sesame", database="shop", host="localhost", port=int(sys.argv[1]), ssl=secure)
    cursor = db.cursor()
    cursor.execute("SELECT ssl, region, sum(amount) FROM orders, pg_stat_ssl WHERE region = %s AND pid = pg_backend_pid() GROUP BY 1, 2", ["süd"])
    print(*cursor.fetchone(), end=" ")
    cursor.execute("SELECT * FROM orders")
    print(len(cursor.fetchall()))
    db.close()
