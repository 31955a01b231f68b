import smtplib
import sys
from email.message import EmailMessage

message = EmailMessage()
message["From"], message["To"], message["Subject"] = "reports@example.com", "sales@example.com", "Orders"
message.set_content("süd: 50.00")
for name in "localhost", "127.0.0.1":
    try:
        server = smtplib.SMTP(name, int(sys.argv[1]), timeout=60)
        server.starttls()
        server.login("reports@example.com", "mail-sesame")
        server.send_message(message)
        server.quit()
        print("sent")
    except OSError as error:
        print(type(error).__name__)
