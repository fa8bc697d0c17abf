"""A Django site in one file, with middleware, a database and a template, for a WSGI server."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpResponse
from django.template import Context, Engine
from django.urls import path

settings.configure(
    SECRET_KEY="none",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"],
)
application = get_wsgi_application()
PAGE = Engine().from_string("{% for item in items %}<li>{{ item.name|title }} {{ item.price }}{% endfor %}")


class Item(models.Model):
    name = models.CharField(max_length=40)
    price = models.IntegerField()

    class Meta:
        app_label = "shop"


def catalogue(request):
    if "shop_item" not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(Item)
        Item.objects.bulk_create(Item(name=f"item {number}", price=number) for number in range(500))
    items = Item.objects.filter(price__gt=100).order_by("-name")[:50]
    return HttpResponse(PAGE.render(Context({"items": items})))


urlpatterns = [path("", catalogue)]
